"""The loop that carries out a model's list of operations on tensors."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import assert_never

import torch
from torch import Tensor

from backend.architectures.architecture import Architecture, Attention, Rope
from backend.engines.lowering import lower
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    AddSharedExpert,
    ApplyDeltaRule,
    Attend,
    ComputeLogits,
    Convolve,
    Embed,
    EmbedPerLayer,
    GateLayerInput,
    KeepScoredTokens,
    MixExperts,
    Multiply,
    Operation,
    SetAside,
    StoreKeysAndValues,
)
from backend.engines.picture_steps import PictureStep
from backend.engines.rope import rope_frequencies
from backend.engines.twin import pictures
from backend.engines.twin.caches import Caches, empty_caches
from backend.engines.twin.operations import TorchOperations


@dataclass(eq=False, repr=False)
class Flow:
    """A step's tokens on their way through the operations, with what each operation leaves for later ones."""

    tokens: Tensor
    positions: Tensor
    caches: Caches
    scored: int = 1
    rope_positions: Tensor | None = None  # as text, if earlier pictures make them differ from `positions`
    picture: PictureStep | None = None

    rope_tables: dict[Rope, Tensor] = field(init=False)
    residual: Tensor = field(init=False)
    result: Tensor = field(init=False)
    qkv: Tensor = field(init=False)
    set_aside: Tensor = field(init=False)
    layer_inputs: Tensor = field(init=False)


class ForwardPass:
    """`operations` does the arithmetic: the twin itself, or a subclass that has kernels for some of it."""

    def __init__(self, architecture: Architecture, operations: TorchOperations) -> None:
        self.architecture = architecture
        self.operations = operations
        self.device = operations.weights.device
        self.lowered = _with_all_tokens_in_every_layer(lower(architecture))

        attentions = [layer.mixer for layer in architecture.layers if isinstance(layer.mixer, Attention)]
        distinct_ropes = dict.fromkeys(attention.rope for attention in attentions)
        self._ropes = {rope: _RopeOnDevice(rope, self.device) for rope in distinct_ropes if rope is not None}

    def empty_caches(self, length: int, ring_slack: int | None = None) -> Caches:
        return empty_caches(self.architecture, length, self.operations.dtype, self.device, ring_slack)

    def run(self, tokens: Tensor, positions: Tensor, caches: Caches, scored: int = 1) -> Tensor:
        """Adds the tokens to the caches, and gives the logits after each of the last `scored` of them."""
        return self.run_flow(Flow(tokens, positions, caches, scored))

    def run_flow(self, flow: Flow) -> Tensor:
        self.begin(flow)
        self.carry_out(self.lowered, flow)
        return flow.result

    def begin(self, flow: Flow) -> None:
        flow.rope_tables = {rope: on_device.table(flow) for rope, on_device in self._ropes.items()}
        flow.result = flow.tokens  # only a placeholder, until the first norm gives a result

    def carry_out(self, some_operations: Iterable[Operation], flow: Flow) -> None:
        for operation in some_operations:
            flow.result = self._result_of(operation, flow)

    def _result_of(self, operation: Operation, flow: Flow) -> Tensor:
        operations = self.operations
        caches = flow.caches
        result = flow.result
        match operation:
            case Embed():
                flow.residual = operations.embed(operation, flow.tokens)
                if flow.picture:
                    pictures.put_in(flow.picture, flow.residual)
            case AddAndNormalize(update):
                if flow.picture and update and update.picture_depth:
                    pictures.add_deeper(flow.picture, update.picture_depth, flow.residual)
                result = operations.add_and_normalize(operation, flow.residual, result)
            case Multiply(linear):
                result = operations.multiply(linear, result)
            case StoreKeysAndValues(attention, cache_layer):
                rope_table = flow.rope_tables[attention.rope] if attention.rope else None
                cache = caches.keys_and_values[cache_layer]
                flow.qkv = result
                result = operations.store_keys_and_values(
                    operation, result, flow.positions, rope_table, cache
                )
            case KeepScoredTokens():
                flow.residual = _last_rows(flow.residual, flow.scored)
                result = _last_rows(result, flow.scored)
            case Attend():
                result = self._attend(operation, flow)
            case ApplyDeltaRule(cache_layer=cache_layer):
                history = caches.histories[cache_layer]
                state = caches.delta_states[cache_layer]
                result = operations.apply_delta_rule(operation, result, history, state)
            case Convolve(cache_layer=cache_layer):
                result = operations.convolve(operation, result, caches.histories[cache_layer])
            case Activate():
                result = operations.activate(operation, result)
            case MixExperts():
                result = operations.mix_experts(operation, flow.residual, result)
            case SetAside():
                flow.set_aside = result
            case AddSharedExpert():
                result = operations.add_shared_expert(operation, flow.set_aside, result)
            case EmbedPerLayer():
                flow.layer_inputs = operations.embed_per_layer(operation, flow.tokens, result)
            case GateLayerInput():
                result = operations.gate_layer_input(operation, result, flow.layer_inputs)
            case ComputeLogits():
                result = operations.compute_logits(operation, result)
            case _:
                assert_never(operation)
        return result

    def _attend(self, operation: Attend, flow: Flow) -> Tensor:
        cache = flow.caches.keys_and_values[operation.cache_layer]
        arguments = (operation, flow.result, flow.positions, cache, flow.qkv)
        if flow.picture and pictures.looks_ahead(flow.picture, operation.attention):
            return self.operations.attend_up_to(flow.positions[-1].expand_as(flow.positions), *arguments)
        return self.operations.attend(*arguments)


def _with_all_tokens_in_every_layer(lowered: list[Operation]) -> list[Operation]:
    """Moves `KeepScoredTokens` from within the layers to just after the last.

    On a GPU, one token has other kernels than many, and they round differently. This way, all layers of a
    step use the same ones. It also keeps the oracle free of a shortcut that it has to check.
    """
    others = [operation for operation in lowered if not isinstance(operation, KeepScoredTokens)]
    *layers, final_norm, compute_logits = others
    return [*layers, KeepScoredTokens(), final_norm, compute_logits]


class _RopeOnDevice:
    def __init__(self, rope: Rope, device: torch.device) -> None:
        frequencies = rope_frequencies(rope)
        self._radians_per_position = torch.tensor(frequencies.radians_per_position).to(device)
        self._scale = frequencies.scale

    def table(self, flow: Flow) -> Tensor:
        """[tokens, rope size]: for each position the cosines of its angles, and then their sines."""
        positions = (flow.positions if flow.rope_positions is None else flow.rope_positions)[:, None]
        if flow.picture:
            offsets = flow.picture.rope_offsets(len(self._radians_per_position))
            positions = positions[0] + torch.from_numpy(offsets).to(positions.device)
        angles = positions * self._radians_per_position
        return torch.cat([angles.cos(), angles.sin()], 1) * self._scale


def _last_rows(tensor: Tensor, count: int) -> Tensor:
    if len(tensor) == count:
        return tensor
    # A copy, because a view could start at any address, and Triton compiles a kernel anew for a tensor
    # that is not aligned to 16 bytes.
    return tensor[-count:].clone()
