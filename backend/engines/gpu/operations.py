"""The stages of a layer in plain torch: the twin of each Triton kernel, and what runs without Triton.

A stage that feeds a product gives its result *prepared*: in the weights' float format, and
rotated if they are int8. No stage reads a tensor's value on the host, so all can be captured.
"""

import torch
from torch import Tensor
from torch.nn.functional import gelu, linear, silu

from backend.engines.description import Description
from backend.engines.gpu.weights import Matrix
from backend.weights.formats.int8 import rotate

_SHORTEST_SPAN = 256
_UNPACKED_ELEMENTS = 1 << 27  # the largest layer of an 8B model in one piece
_SCORE_ELEMENTS = 1 << 25


class Operations:
    def __init__(self, model: Description, dtype: torch.dtype, int8: bool) -> None:
        self.model = model
        self.dtype = dtype
        self.int8 = int8

    def span(self, length: int) -> int | None:
        """How much of the cache a graph for this length must be given. Each span needs a graph of its own."""
        return max(_SHORTEST_SPAN, 1 << (length - 1).bit_length())

    def add_and_normalize(
        self, stream: Tensor, update: Tensor | None, update_norm: Tensor | None, norm: Tensor
    ) -> Tensor:
        """Adds to the float32 `stream` [tokens, hidden] in place."""
        if update is not None:
            stream.add_(self._normalize(update.float(), update_norm), alpha=self.model.residual_scale)
        return self._prepare(self._normalize(stream, norm))

    def multiply(self, inputs: Tensor, matrix: Matrix, bias: Tensor | None) -> Tensor:
        if matrix.scales is None:
            out = linear(inputs, matrix.values)
        else:
            rows = max(1, _UNPACKED_ELEMENTS // inputs.shape[1] // 64) * 64
            slabs = zip(matrix.values.split(rows), matrix.scales.split(rows), strict=True)
            products = [linear(inputs, self.unpack(*slab)) for slab in slabs]
            out = torch.cat(products, 1) if len(products) > 1 else products[0]
        return out if bias is None else out.add_(bias)

    def unpack(self, values: Tensor, scales: Tensor) -> Tensor:
        return torch.mul(values, scales[:, None], out=torch.empty_like(values, dtype=self.dtype))

    def store(
        self,
        projected: Tensor,
        positions: Tensor,
        turns: Tensor | None,
        norms: tuple[Tensor | None, Tensor | None],
        cache: Tensor,
    ) -> Tensor:
        """Writes keys and values to `cache` [length, 2, key heads, head size], and gives the queries.

        `turns` is RoPE's cosines, then its sines, for each token.
        """
        model = self.model
        heads = projected.float().view(len(projected), -1, model.head_size)
        *unturned, values = heads.split([model.heads, model.key_heads, model.key_heads], 1)
        queries, keys = (
            _turn(self._normalize(part, norm), turns) for part, norm in zip(unturned, norms, strict=True)
        )
        cache.index_copy_(0, positions, torch.stack([keys, values], 1).to(self.dtype))
        return queries.to(self.dtype)

    def attend(self, queries: Tensor, positions: Tensor, cache: Tensor, window: int) -> Tensor:
        step = max(1, _SCORE_ELEMENTS // self.model.heads // len(cache))
        parts = zip(queries.split(step), positions.split(step), strict=True)
        return self._prepare(torch.cat([self._attend(*part, cache, window) for part in parts]))

    def activate(self, gate_and_up: Tensor) -> Tensor:
        gate, up = gate_and_up.float().chunk(2, 1)
        return self._prepare((gelu(gate, approximate="tanh") if self.model.uses_gelu else silu(gate)) * up)

    def _attend(self, queries: Tensor, positions: Tensor, cache: Tensor, window: int) -> Tensor:
        model = self.model
        grouped = (queries.float() * model.attention_scale).unflatten(1, (model.key_heads, -1))
        # Some models' keys share a large part, beside which 16 bits would lose their differences.
        scores = torch.einsum("tkgd,skd->kgts", grouped, cache[:, 0].float())
        if model.attention_cap:
            scores = (scores / model.attention_cap).tanh() * model.attention_cap
        age = positions[:, None] - torch.arange(len(cache), device=cache.device)
        scores.masked_fill_((age < 0) | (age >= (window or len(cache))), -torch.inf)
        return torch.einsum("kgts,skd->tkgd", scores.softmax(-1).to(self.dtype), cache[:, 1]).flatten(1)

    def _normalize(self, values: Tensor, norm: Tensor | None) -> Tensor:
        if norm is None:
            return values
        return values * (values.square().mean(-1, keepdim=True) + self.model.epsilon).rsqrt() * norm

    def _prepare(self, values: Tensor) -> Tensor:
        return (rotate(values) if self.int8 else values).to(self.dtype)


def _turn(heads: Tensor, turns: Tensor | None) -> Tensor:
    if turns is None:
        return heads
    cosines, sines = turns[:, None].chunk(2, -1)
    half = cosines.shape[-1]
    first, second, rest = heads.split([half, half, heads.shape[-1] - 2 * half], -1)
    return torch.cat([first * cosines - second * sines, second * cosines + first * sines, rest], -1)
