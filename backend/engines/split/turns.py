"""Cuts the forward pass into the lists of operations that the two devices carry out in turn.

CPU   the first layers             experts             experts
card                    operations         operations   ...      operations and logits
"""

from dataclasses import replace

from backend.engines.lowering import lower
from backend.engines.operations import (
    AddAndNormalize,
    ComputeLogits,
    Embed,
    KeepScoredTokens,
    MixExperts,
    Operation,
)
from backend.engines.split.shares import Split


def first_layers_on_cpu(split: Split) -> list[Operation]:
    """They end by adding their last result to the residual stream, which the card then takes over."""
    if not split.cpu_layers:
        return []
    whole_model = lower(split.first_layers())
    operations = [each for each in whole_model if not isinstance(each, KeepScoredTokens | ComputeLogits)]

    # The last operation would add the last result and apply the final norm. Here it only adds.
    last = operations.pop()
    assert isinstance(last, AddAndNormalize)
    # It has to name a matrix that the CPU holds, although no product follows.
    first_norm = next(each for each in operations if isinstance(each, AddAndNormalize))
    return [*operations, replace(last, norm=None, feeds=first_norm.feeds)]


def experts_on_cpu(split: Split) -> list[list[Operation]]:
    """Each list goes from the residual stream to the experts' result."""
    turns: list[list[Operation]] = []
    for layer, experts in split.divided_layers():
        feeds = experts.feed_forward.gate_up.weight
        turns.append([AddAndNormalize(None, layer.feed_forward_norm, feeds), MixExperts(experts)])
    return turns


def on_card(split: Split, lowered: list[Operation]) -> list[list[Operation]]:
    """`lowered` is that of the card's share. Between two of the lists, the CPU mixes experts."""
    elsewhere = {experts for _layer, experts in split.divided_layers()}
    turns: list[list[Operation]] = [[]]
    for operation in lowered:
        if isinstance(operation, MixExperts) and operation.experts in elsewhere:
            turns.append([])
        elif not (isinstance(operation, Embed) and split.cpu_layers):
            turns[-1].append(operation)
    return turns
