"""The loop that carries out a model's list of operations on tensors."""

from collections.abc import Sequence
from typing import assert_never

import torch
from torch import Tensor

from backend.architectures.architecture import Architecture, Rope
from backend.engines.lowering import lower
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    Attend,
    ComputeLogits,
    Embed,
    KeepScoredTokens,
    Multiply,
    Operation,
    StoreKeysAndValues,
)
from backend.engines.rope import rope_frequencies
from backend.engines.twin.operations import TorchOperations


class ForwardPass:
    """`operations` does the arithmetic: the twin itself, or a subclass that has kernels for some of it."""

    def __init__(self, architecture: Architecture, operations: TorchOperations) -> None:
        self.architecture = architecture
        self.operations = operations
        self.device = operations.weights.device
        self._lowered = _with_all_tokens_in_every_layer(lower(architecture))

        attentions = [layer.mixer for layer in architecture.layers]
        distinct_ropes = dict.fromkeys(attention.rope for attention in attentions)
        self._ropes = {rope: _RopeOnDevice(rope, self.device) for rope in distinct_ropes if rope is not None}

    def empty_cache(self, cache_layer: int, length: int) -> Tensor:
        """Zeros as [position, key or value, key head, head size]."""
        attention = self.architecture.layers[cache_layer].mixer
        shape = (length, 2, attention.kv_heads, attention.head_size)
        return torch.zeros(shape, dtype=self.operations.dtype, device=self.device)

    def empty_caches(self, length: int) -> list[Tensor]:
        return [self.empty_cache(cache_layer, length) for cache_layer in range(len(self.architecture.layers))]

    def run(self, tokens: Tensor, positions: Tensor, caches: Sequence[Tensor], scored: int = 1) -> Tensor:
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
                    cache = caches[cache_layer]
                    result = operations.store_keys_and_values(operation, result, positions, rope_table, cache)
                case KeepScoredTokens():
                    residual = _last_rows(residual, scored)
                    result = _last_rows(result, scored)
                case Attend(cache_layer=cache_layer):
                    result = operations.attend(operation, result, positions, caches[cache_layer])
                case Activate():
                    result = operations.activate(operation, result)
                case ComputeLogits():
                    result = operations.compute_logits(operation, result)
                case _:
                    assert_never(operation)
        return result


def _with_all_tokens_in_every_layer(lowered: list[Operation]) -> list[Operation]:
    """Moves `KeepScoredTokens` from within the last layer to just after it.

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
