"""Launches Triton kernels in place of the twin's operations. Importing this module imports Triton."""

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from backend.architectures.architecture import Attention, Linear, RmsNorm
from backend.architectures.tensors import Matrix
from backend.engines.gpu.formats import FORMAT_KERNELS
from backend.engines.gpu.kernels import attention as attention_kernels
from backend.engines.gpu.kernels import rows as row_kernels
from backend.engines.operations import Activate, AddAndNormalize, Attend, StoreKeysAndValues
from backend.engines.twin.operations import TorchOperations
from backend.weights import panels
from backend.weights.formats.format import EncodedRows, Format

# With more tokens, unpacking a matrix once for cuBLAS costs less than unpacking it in every tile.
_MOST_TOKENS_WITHOUT_UNPACKING = 128
# One token has too few queries to fill a GPU, so this many programs share out the keys of each key head.
_DECODE_SPLITS = 32
_SMALLEST_DOT_SIZE = 16  # of each side of a tile that `tl.dot` takes
_WIDEST_NARROW_HEAD = 128  # in numbers; the tiles of a wider head have fewer queries
_WIDEST_NARROW_HEAD_BYTES = 256  # the tiles of a wider head have fewer keys
_ROW_BLOCK = 1024  # the columns for one program, in a kernel that need not see the whole row
_NORM_COLUMNS_PER_WARP = 256
_NORM_MAX_WARPS = 16


class FusedOperations(TorchOperations):
    """Each operation of a layer is one launch, except `attend`, which is two."""

    reads_whole_cache = False

    def add_and_normalize(self, operation: AddAndNormalize, residual: Tensor, result: Tensor) -> Tensor:
        token_count, width = residual.shape
        update = operation.update
        update_norm, update_epsilon = self._norm_arguments(update.norm if update else None)
        norm, epsilon = self._norm_arguments(operation.norm)
        out = self._empty_inputs(operation.feeds, token_count)
        block = next_power_of_2(out.shape[1])
        row_kernels.add_and_normalize[(token_count,)](
            residual=residual,
            update=result if update else None,
            update_norm=update_norm,
            update_epsilon=update_epsilon,
            update_scale=float(update.scale) if update else 0.0,
            norm=norm,
            epsilon=epsilon,
            out=out,
            WIDTH=width,
            OUT_WIDTH=out.shape[1],
            ROTATE=self._rotates_inputs(operation.feeds),
            BLOCK=block,
            num_warps=min(_NORM_MAX_WARPS, max(1, block // _NORM_COLUMNS_PER_WARP)),
        )
        return out

    def multiply(self, linear: Linear, inputs: Tensor) -> Tensor:
        kernels = FORMAT_KERNELS[self.weights.formats[linear.weight]]
        product = kernels.multiply_one if len(inputs) == 1 else kernels.multiply_few
        if product is None or len(inputs) > _MOST_TOKENS_WITHOUT_UNPACKING:
            return super().multiply(linear, inputs)
        bias = self.weights.vectors[linear.bias] if linear.bias else None
        return product(inputs, self.weights.matrices[linear.weight], bias)

    def store_keys_and_values(
        self,
        operation: StoreKeysAndValues,
        qkv: Tensor,
        positions: Tensor,
        rope_table: Tensor | None,
        cache: Tensor,
    ) -> Tensor:
        attention = operation.attention
        token_count = len(qkv)
        query_norm, query_epsilon = self._norm_arguments(attention.query_norm)
        key_norm, key_epsilon = self._norm_arguments(attention.key_norm)
        queries = qkv.new_empty(token_count, attention.heads, attention.head_size)
        attention_kernels.store_keys_and_values[token_count, attention.kv_heads](
            qkv=qkv,
            positions=positions,
            rope_table=rope_table,
            query_norm=query_norm,
            query_epsilon=query_epsilon,
            key_norm=key_norm,
            key_epsilon=key_epsilon,
            queries=queries,
            cache=cache,
            ROPE_PAIRS=0 if rope_table is None else rope_table.shape[1] // 2,
            ROWS=next_power_of_2(_group_size(attention) + 2),  # the group's queries, a key and a value
            **_head_constants(attention),
        )
        return queries

    def attend(self, operation: Attend, queries: Tensor, positions: Tensor, cache: Tensor) -> Tensor:
        split_outputs, log_sum_exps = self._attend_in_splits(operation.attention, queries, positions, cache)
        token_count, heads, splits, head_size = split_outputs.shape
        out = self._empty_inputs(operation.feeds, token_count)
        # A program holds its columns once for each split, so with many splits it takes the fewest columns
        # that it can still rotate.
        block = panels.BLOCK if splits > 1 else _ROW_BLOCK
        attention_kernels.merge_splits[token_count, cdiv(out.shape[1], block)](
            split_outputs=split_outputs,
            log_sum_exps=log_sum_exps,
            out=out,
            HEADS=heads,
            HEAD_SIZE=head_size,
            SPLITS=splits,
            OUT_WIDTH=out.shape[1],
            ROTATE=self._rotates_inputs(operation.feeds),
            BLOCK=block,
        )
        return out

    def activate(self, operation: Activate, gate_up: Tensor) -> Tensor:
        token_count = len(gate_up)
        out = self._empty_inputs(operation.feeds, token_count)
        row_kernels.activate[token_count, cdiv(out.shape[1], _ROW_BLOCK)](
            gate_up=gate_up,
            out=out,
            ACTIVATION=operation.feed_forward.activation,
            WIDTH=operation.feed_forward.size,
            OUT_WIDTH=out.shape[1],
            ROTATE=self._rotates_inputs(operation.feeds),
            BLOCK=_ROW_BLOCK,
        )
        return out

    def _unpack_and_multiply(self, format: Format, rows: EncodedRows, inputs: Tensor) -> Tensor:
        unpack = FORMAT_KERNELS[format].unpack
        if unpack is None:
            return super()._unpack_and_multiply(format, rows, inputs)
        return torch.nn.functional.linear(inputs, unpack(rows, self.dtype))

    def _attend_in_splits(
        self, attention: Attention, queries: Tensor, positions: Tensor, cache: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For each split of the keys: the attention over those alone, and the log-sum-exp of their scores."""
        token_count = len(queries)
        splits = _DECODE_SPLITS if token_count == 1 else 1
        shape = (token_count, attention.heads, splits)
        split_outputs = queries.new_empty(*shape, attention.head_size, dtype=torch.float32)
        log_sum_exps = queries.new_empty(shape, dtype=torch.float32)
        tile_rows = _queries_in_a_tile(attention, token_count)
        query_tiles = cdiv(token_count * _group_size(attention), tile_rows)
        attention_kernels.attend[query_tiles, attention.kv_heads, splits](
            queries=queries,
            positions=positions,
            cache=cache,
            split_outputs=split_outputs,
            log_sum_exps=log_sum_exps,
            token_count=token_count,
            scale=float(attention.scale),
            SCORE_CAP=float(attention.score_cap or 0),
            WINDOW=attention.window or 0,
            SPLITS=splits,
            ROWS=tile_rows,
            KEYS=_keys_in_a_tile(attention, self.dtype),
            num_stages=2,
            **_head_constants(attention),
        )
        return split_outputs, log_sum_exps

    def _norm_arguments(self, norm: RmsNorm | None) -> tuple[Tensor | None, float]:
        """The norm's weights and its epsilon."""
        if norm is None:
            return None, 0.0
        return self.weights.vectors[norm.weight], float(norm.epsilon)

    def _empty_inputs(self, matrix: Matrix, token_count: int) -> Tensor:
        """Room for the prepared inputs of a product with `matrix`."""
        width = self.weights.formats[matrix].stored_columns(matrix.columns)
        return torch.empty(token_count, width, dtype=self.dtype, device=self.weights.device)

    def _rotates_inputs(self, matrix: Matrix) -> bool:
        return FORMAT_KERNELS[self.weights.formats[matrix]].rotates_inputs


def _group_size(attention: Attention) -> int:
    return attention.heads // attention.kv_heads


def _head_constants(attention: Attention) -> dict[str, int]:
    return {
        "KV_HEADS": attention.kv_heads,
        "GROUP": _group_size(attention),
        "HEAD_SIZE": attention.head_size,
        "BLOCK": max(_SMALLEST_DOT_SIZE, next_power_of_2(attention.head_size)),
    }


def _queries_in_a_tile(attention: Attention, token_count: int) -> int:
    """Wide heads get fewer, or the tile would not fit the registers."""
    if token_count == 1:
        return _SMALLEST_DOT_SIZE
    return 64 if attention.head_size <= _WIDEST_NARROW_HEAD else 32


def _keys_in_a_tile(attention: Attention, dtype: torch.dtype) -> int:
    """Two stages of keys and values must fit the 99 KB of shared memory that gaming cards have."""
    head_bytes = next_power_of_2(attention.head_size) * dtype.itemsize
    return 64 if head_bytes <= _WIDEST_NARROW_HEAD_BYTES else 32
