"""The forward pass, written once, as a list of operations that an engine carries out in order.

Two values pass from one operation to the next, each with a row for every token: the *residual stream*, and
the *result* of the operation before.

An operation whose result goes into a product names that matrix in `feeds`. A weight format can want its
inputs rotated or quantised, and an engine does that in the same kernel, while it has the row at hand.
"""

from dataclasses import dataclass

from backend.architectures.architecture import Architecture, Attention, DenseFeedForward, Linear, RmsNorm
from backend.architectures.tensors import Matrix


@dataclass(frozen=True)
class Embed:
    """Starts the residual stream with each token's row of `table`, times `scale`."""

    table: Matrix
    scale: float


@dataclass(frozen=True)
class ResidualUpdate:
    """How a result is added to the residual stream: through `norm` if there is one, and times `scale`."""

    norm: RmsNorm | None
    scale: float


@dataclass(frozen=True)
class AddAndNormalize:
    """Adds the result to the residual stream, and gives the stream through `norm`."""

    update: ResidualUpdate | None  # None in the first layer, where there is nothing to add yet
    norm: RmsNorm
    feeds: Matrix


@dataclass(frozen=True)
class Multiply:
    linear: Linear


@dataclass(frozen=True)
class StoreKeysAndValues:
    """Splits the result into queries, keys and values, and applies the head norms and RoPE.

    The keys and values go into the cache, and the queries are the result.
    """

    attention: Attention
    cache_layer: int


@dataclass(frozen=True)
class KeepScoredTokens:
    """From here on, only the last tokens of the step matter: those whose logits were asked for."""


@dataclass(frozen=True)
class Attend:
    """Each query gives a weighted sum of the cached values. The heads' sums stand side by side."""

    attention: Attention
    cache_layer: int
    feeds: Matrix


@dataclass(frozen=True)
class Activate:
    """Splits the result into gate and up, and gives activation(gate) * up."""

    feed_forward: DenseFeedForward
    feeds: Matrix


@dataclass(frozen=True)
class ComputeLogits:
    """The product with `head` in float32, times `scale`, and then cap * tanh(logit / cap)."""

    head: Matrix
    scale: float
    cap: float | None


Operation = (
    Embed
    | AddAndNormalize
    | Multiply
    | StoreKeysAndValues
    | KeepScoredTokens
    | Attend
    | Activate
    | ComputeLogits
)


def lower(architecture: Architecture) -> list[Operation]:
    """The operations of one forward pass."""
    operations: list[Operation] = [Embed(architecture.embedding, architecture.embedding_scale)]
    update = None  # each half of a layer leaves its result for the next norm to add

    for index, layer in enumerate(architecture.layers):
        is_last = index == len(architecture.layers) - 1
        operations.append(AddAndNormalize(update, layer.mixer_norm, feeds=layer.mixer.qkv.weight))
        operations += _attention(layer.mixer, index, is_last)
        update = ResidualUpdate(layer.mixer_output_norm, layer.residual_scale)

        feed_forward = layer.feed_forward
        operations.append(AddAndNormalize(update, layer.feed_forward_norm, feeds=feed_forward.gate_up.weight))
        operations += _feed_forward(feed_forward)
        update = ResidualUpdate(layer.feed_forward_output_norm, layer.residual_scale)

    operations.append(AddAndNormalize(update, architecture.final_norm, feeds=architecture.head))
    operations.append(ComputeLogits(architecture.head, architecture.logit_scale, architecture.logit_cap))
    return operations


def _attention(attention: Attention, cache_layer: int, is_last: bool) -> list[Operation]:
    operations: list[Operation] = [Multiply(attention.qkv), StoreKeysAndValues(attention, cache_layer)]
    if is_last:  # every token has now left in the cache all that later tokens will need of it
        operations.append(KeepScoredTokens())
    operations.append(Attend(attention, cache_layer, feeds=attention.output.weight))
    operations.append(Multiply(attention.output))
    return operations


def _feed_forward(feed_forward: DenseFeedForward) -> list[Operation]:
    return [
        Multiply(feed_forward.gate_up),
        Activate(feed_forward, feeds=feed_forward.down.weight),
        Multiply(feed_forward.down),
    ]
