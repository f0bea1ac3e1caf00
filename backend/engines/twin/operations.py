"""Each operation of `backend.engines.operations` in plain torch.

The residual stream is float32. All other activations, and the cache, are in `dtype`. An operation that
feeds a matrix gives its result *prepared*, which means as that matrix's format wants its inputs.

No operation reads a tensor's value on the host, so all of them can be captured in a CUDA graph.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import gelu, silu

from backend.architectures.architecture import Attention, Linear, RmsNorm
from backend.architectures.tensors import Matrix
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    Attend,
    ComputeLogits,
    Embed,
    StoreKeysAndValues,
)
from backend.engines.twin.weights import Weights
from backend.weights.formats.format import EncodedRows, Format

# These two bound the temporary tensors of a step. Larger work is done in pieces.
_UNPACKED_ELEMENTS = 1 << 27  # enough for the largest matrix in a layer of an 8B model
_SCORE_ELEMENTS = 1 << 25
_ROW_ALIGNMENT = 64  # of the pieces of a matrix, so that they suit the tiles of a GPU's products

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "silu": silu,
    "gelu_pytorch_tanh": partial(gelu, approximate="tanh"),
}


class TorchOperations:
    reads_whole_cache = True  # `attend` works through all of the cache that it is given, in use or not

    def __init__(self, weights: Weights, dtype: torch.dtype) -> None:
        self.weights = weights
        self.dtype = dtype

    def embed(self, operation: Embed, tokens: Tensor) -> Tensor:
        """Gives the residual stream, [tokens, hidden size]."""
        table = operation.table
        rows = self.weights.matrices[table][tokens]
        return self.weights.formats[table].decode(rows, table.columns).contiguous() * operation.scale

    def add_and_normalize(self, operation: AddAndNormalize, residual: Tensor, result: Tensor) -> Tensor:
        """Changes `residual` in place. `result` is read only if the operation has an update."""
        update = operation.update
        if update is not None:
            residual.add_(self._normalize(result.float(), update.norm), alpha=update.scale)
        return self._prepare(self._normalize(residual, operation.norm), operation.feeds)

    def multiply(self, linear: Linear, inputs: Tensor) -> Tensor:
        """From prepared inputs to [tokens, the matrix's rows]."""
        outputs = self._product(linear.weight, inputs)
        if linear.bias is not None:
            outputs.add_(self.weights.vectors[linear.bias])
        return outputs

    def store_keys_and_values(
        self,
        operation: StoreKeysAndValues,
        qkv: Tensor,
        positions: Tensor,
        rope_table: Tensor | None,
        cache: Tensor,
    ) -> Tensor:
        """Writes to `cache` at `positions`, and gives the queries as [tokens, heads, head size]."""
        attention = operation.attention
        heads = qkv.float().view(len(qkv), -1, attention.head_size)
        queries, keys, values = heads.split([attention.heads, attention.kv_heads, attention.kv_heads], 1)
        queries = _apply_rope(self._normalize(queries, attention.query_norm), rope_table)
        keys = _apply_rope(self._normalize(keys, attention.key_norm), rope_table)
        cache.index_copy_(0, positions, torch.stack([keys, values], 1).to(self.dtype))
        return queries.to(self.dtype)

    def attend(self, operation: Attend, queries: Tensor, positions: Tensor, cache: Tensor) -> Tensor:
        """The unused part of `cache` is masked, but it must be finite: a weight of 0 times NaN is NaN."""
        attention = operation.attention
        tokens_at_once = max(1, _SCORE_ELEMENTS // attention.heads // len(cache))
        batches = zip(queries.split(tokens_at_once), positions.split(tokens_at_once), strict=True)
        outputs = [_attend(attention, *batch, cache) for batch in batches]
        return self._prepare(torch.cat(outputs), operation.feeds)

    def activate(self, operation: Activate, gate_up: Tensor) -> Tensor:
        activation = _ACTIVATIONS[operation.feed_forward.activation]
        gate, up = gate_up.float().chunk(2, 1)
        return self._prepare(activation(gate) * up, operation.feeds)

    def compute_logits(self, operation: ComputeLogits, inputs: Tensor) -> Tensor:
        """Gives float32 [tokens, vocabulary size]."""
        logits = self.multiply(Linear(operation.head), inputs).float() * operation.scale
        return _soft_cap(logits, operation.cap)

    def _product(self, matrix: Matrix, inputs: Tensor) -> Tensor:
        format = self.weights.formats[matrix]
        rows = self.weights.matrices[matrix]
        if rows.values.dtype == self.dtype:  # nothing has to be unpacked
            return format.multiply(inputs, rows)

        slab_rows = max(1, _UNPACKED_ELEMENTS // inputs.shape[1] // _ROW_ALIGNMENT) * _ROW_ALIGNMENT
        if matrix.rows <= slab_rows:
            return self._unpack_and_multiply(format, rows, inputs)
        slabs = [rows[first_row : first_row + slab_rows] for first_row in range(0, matrix.rows, slab_rows)]
        return torch.cat([self._unpack_and_multiply(format, slab, inputs) for slab in slabs], 1)

    def _unpack_and_multiply(self, format: Format, rows: EncodedRows, inputs: Tensor) -> Tensor:
        return format.multiply(inputs, rows)

    def _normalize(self, values: Tensor, norm: RmsNorm | None) -> Tensor:
        if norm is None:
            return values
        inverse_rms = (values.square().mean(-1, keepdim=True) + norm.epsilon).rsqrt()
        return values * inverse_rms * self.weights.vectors[norm.weight]

    def _prepare(self, values: Tensor, feeds: Matrix) -> Tensor:
        return self.weights.formats[feeds].prepare_inputs(values).to(self.dtype)


def _apply_rope(heads: Tensor, rope_table: Tensor | None) -> Tensor:
    """`heads` is [tokens, heads, head size]. A row of the table has a token's cosines, then its sines."""
    if rope_table is None:
        return heads
    cosines, sines = rope_table[:, None].chunk(2, -1)
    pairs = cosines.shape[-1]
    first, second, unrotated = heads.split([pairs, pairs, heads.shape[-1] - 2 * pairs], -1)
    rotated_first = first * cosines - second * sines
    rotated_second = second * cosines + first * sines
    return torch.cat([rotated_first, rotated_second, unrotated], -1)


def _attend(attention: Attention, queries: Tensor, positions: Tensor, cache: Tensor) -> Tensor:
    """In the subscripts, t is a token, k a key head, g a head of its group, s a cached position."""
    keys = cache[:, 0]
    values = cache[:, 1]
    grouped_queries = (queries.float() * attention.scale).unflatten(1, (attention.kv_heads, -1))
    # In float32: some models' keys have a large part in common, and 16 bits would lose their differences.
    scores = torch.einsum("tkgd,skd->kgts", grouped_queries, keys.float())
    scores = _soft_cap(scores, attention.score_cap)

    distances = positions[:, None] - torch.arange(len(cache), device=cache.device)
    window = attention.window or len(cache)
    scores.masked_fill_((distances < 0) | (distances >= window), -torch.inf)

    probabilities = scores.softmax(-1).to(values.dtype)
    return torch.einsum("kgts,skd->tkgd", probabilities, values).flatten(1)


def _soft_cap(values: Tensor, cap: float | None) -> Tensor:
    return (values / cap).tanh() * cap if cap else values
