"""The loop that carries out a model's list of operations on tensors."""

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
from backend.engines.rope import rope_frequencies
from backend.engines.twin.caches import Caches, empty_caches
from backend.engines.twin.operations import TorchOperations


class ForwardPass:
    """`operations` does the arithmetic: the twin itself, or a subclass that has kernels for some of it."""

    def __init__(self, architecture: Architecture, operations: TorchOperations) -> None:
        self.architecture = architecture
        self.operations = operations
        self.device = operations.weights.device
        self._lowered = _with_all_tokens_in_every_layer(lower(architecture))

        attentions = [layer.mixer for layer in architecture.layers if isinstance(layer.mixer, Attention)]
        distinct_ropes = dict.fromkeys(attention.rope for attention in attentions)
        self._ropes = {rope: _RopeOnDevice(rope, self.device) for rope in distinct_ropes if rope is not None}

    def empty_caches(self, length: int, ring_slack: int | None = None) -> Caches:
        return empty_caches(self.architecture, length, self.operations.dtype, self.device, ring_slack)

    def run(self, tokens: Tensor, positions: Tensor, caches: Caches, scored: int = 1) -> Tensor:
        """Adds the tokens to the caches, and gives the logits after each of the last `scored` of them."""
        operations = self.operations
        rope_tables = {rope: on_device.table(positions) for rope, on_device in self._ropes.items()}
        result = tokens  # only a placeholder, until the first norm gives a result

        for operation in self._lowered:
            match operation:
                case Embed():
                    residual = operations.embed(operation, tokens)
                case AddAndNormalize():
                    result = operations.add_and_normalize(operation, residual, result)
                case Multiply(linear):
                    result = operations.multiply(linear, result)
                case StoreKeysAndValues(attention, cache_layer):
                    rope_table = rope_tables[attention.rope] if attention.rope else None
                    cache = caches.keys_and_values[cache_layer]
                    qkv = result
                    result = operations.store_keys_and_values(operation, qkv, positions, rope_table, cache)
                case KeepScoredTokens():
                    residual = _last_rows(residual, scored)
                    result = _last_rows(result, scored)
                case Attend(cache_layer=cache_layer):
                    cache = caches.keys_and_values[cache_layer]
                    result = operations.attend(operation, result, positions, cache, qkv)
                case ApplyDeltaRule(cache_layer=cache_layer):
                    history = caches.histories[cache_layer]
                    state = caches.delta_states[cache_layer]
                    result = operations.apply_delta_rule(operation, result, history, state)
                case Convolve(cache_layer=cache_layer):
                    result = operations.convolve(operation, result, caches.histories[cache_layer])
                case Activate():
                    result = operations.activate(operation, result)
                case MixExperts():
                    result = operations.mix_experts(operation, residual, result)
                case SetAside():
                    set_aside = result
                case AddSharedExpert():
                    result = operations.add_shared_expert(operation, set_aside, result)
                case EmbedPerLayer():
                    layer_inputs = operations.embed_per_layer(operation, tokens, result)
                case GateLayerInput():
                    result = operations.gate_layer_input(operation, result, layer_inputs)
                case ComputeLogits():
                    result = operations.compute_logits(operation, result)
                case _:
                    assert_never(operation)
        return result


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

    def table(self, positions: Tensor) -> Tensor:
        """[tokens, rope size]: for each position the cosines of its angles, and then their sines."""
        angles = positions[:, None] * self._radians_per_position
        return torch.cat([angles.cos(), angles.sin()], 1) * self._scale


def _last_rows(tensor: Tensor, count: int) -> Tensor:
    if len(tensor) == count:
        return tensor
    # A copy, because a view could start at any address, and Triton compiles a kernel anew for a tensor
    # that is not aligned to 16 bytes.
    return tensor[-count:].clone()
