"""Attention: one launch to store the keys and values, and two to attend."""

from typing import NamedTuple

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from backend.architectures.architecture import Attention
from backend.engines.gpu.fused.dense import ROW_BLOCK, SMALLEST_DOT_SIZE, FusedDense
from backend.engines.gpu.kernels import attention as kernels
from backend.engines.operations import Attend, StoreKeysAndValues
from backend.weights import panels

# One token has too few queries to fill a GPU, so this many programs share out the keys of each key head.
_DECODE_SPLITS = 32
_FEWEST_STORING_WARPS = 4
_STORED_NUMBERS_PER_WARP = 512
_MOST_STORING_WARPS = 16


class _Tile(NamedTuple):
    queries: int  # in a prompt
    keys: int
    warps: int


_TILE_WITHOUT_TENSOR_CORES = _Tile(queries=16, keys=16, warps=8)


class FusedAttention(FusedDense):
    reads_whole_cache = False

    def store_keys_and_values(
        self,
        operation: StoreKeysAndValues,
        qkv: Tensor,
        positions: Tensor,
        rope_table: Tensor | None,
        cache: Tensor,
    ) -> Tensor:
        attention = operation.attention
        growth = attention.query_growth
        token_count, qkv_width = qkv.shape
        query_norm, query_epsilon = self._norm_arguments(attention.query_norm)
        key_norm, key_epsilon = self._norm_arguments(attention.key_norm)
        value_norm, value_epsilon = self._norm_arguments(attention.value_norm)
        queries = qkv.new_empty(token_count, attention.heads, attention.head_size)
        rows = next_power_of_2(_group_size(attention) + 2)  # the group's queries, a key and a value
        warps = cdiv(rows * _head_block(attention), _STORED_NUMBERS_PER_WARP)
        kernels.store_keys_and_values[token_count, attention.kv_heads](
            qkv=qkv,
            positions=positions,
            rope_table=rope_table,
            query_norm=query_norm,
            query_epsilon=query_epsilon,
            key_norm=key_norm,
            key_epsilon=key_epsilon,
            value_norm=value_norm,
            value_epsilon=value_epsilon,
            queries=queries,
            cache=cache if attention.cache_of is None else None,
            slot_count=len(cache),
            QKV_WIDTH=qkv_width,
            GROWTH_RATE=float(growth.rate) if growth else 0.0,
            GROWTH_PERIOD=growth.period if growth else 0,
            ROPE_PAIRS=0 if rope_table is None else rope_table.shape[1] // 2,
            ROWS=rows,
            num_warps=min(max(warps, _FEWEST_STORING_WARPS), _MOST_STORING_WARPS),
            **_head_constants(attention),
        )
        return queries

    def attend(
        self, operation: Attend, queries: Tensor, positions: Tensor, cache: Tensor, qkv: Tensor | None = None
    ) -> Tensor:
        attention = operation.attention
        split_outputs, log_sum_exps = self._attend_in_splits(attention, queries, positions, cache)
        token_count, heads, splits, head_size = split_outputs.shape
        gated_qkv = qkv if attention.has_output_gate else None
        out = self._empty_inputs(operation.feeds, token_count)
        # A program holds its columns once for each split, so with many splits it takes the fewest columns
        # that it can still rotate.
        block = panels.BLOCK if splits > 1 else ROW_BLOCK
        kernels.merge_splits[token_count, cdiv(out.shape[1], block)](
            split_outputs=split_outputs,
            log_sum_exps=log_sum_exps,
            sinks=self._vector(attention.sinks),
            qkv=gated_qkv,
            QKV_WIDTH=0 if gated_qkv is None else gated_qkv.shape[1],
            HEADS=heads,
            HEAD_SIZE=head_size,
            SPLITS=splits,
            BLOCK=block,
            **self._output_arguments(out, operation.feeds),
        )
        return out

    def _attend_in_splits(
        self, attention: Attention, queries: Tensor, positions: Tensor, cache: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For each split of the keys: the attention over those alone, and the log-sum-exp of their scores."""
        token_count = len(queries)
        splits = _DECODE_SPLITS if token_count == 1 else 1
        shape = (token_count, attention.heads, splits)
        split_outputs = queries.new_empty(*shape, attention.head_size, dtype=torch.float32)
        log_sum_exps = queries.new_empty(shape, dtype=torch.float32)
        tile = _tile_for(attention, self.dtype) if self._has_tensor_cores else _TILE_WITHOUT_TENSOR_CORES
        tile_rows = SMALLEST_DOT_SIZE if token_count == 1 else tile.queries
        query_tiles = cdiv(token_count * _group_size(attention), tile_rows)
        kernels.attend[query_tiles, attention.kv_heads, splits](
            queries=queries,
            positions=positions,
            cache=cache,
            split_outputs=split_outputs,
            log_sum_exps=log_sum_exps,
            token_count=token_count,
            slot_count=len(cache),
            scale=float(attention.scale),
            SCORE_CAP=float(attention.score_cap or 0),
            SPLITS=splits,
            ROWS=tile_rows,
            KEYS=tile.keys,
            num_warps=tile.warps,
            num_stages=2,
            **_head_constants(attention),
        )
        return split_outputs, log_sum_exps


def _group_size(attention: Attention) -> int:
    return attention.heads // attention.kv_heads


def _head_block(attention: Attention) -> int:
    return max(SMALLEST_DOT_SIZE, next_power_of_2(attention.head_size))


def _head_constants(attention: Attention) -> dict[str, int]:
    return {
        "WINDOW": attention.window or 0,
        "KV_HEADS": attention.kv_heads,
        "GROUP": _group_size(attention),
        "HEAD_SIZE": attention.head_size,
        "BLOCK": _head_block(attention),
    }


def _tile_for(attention: Attention, dtype: torch.dtype) -> _Tile:
    """The wider the head, the smaller the tile.

    The queries' sums must fit the registers, and two stages of keys and values the 99 KB of shared memory
    that gaming cards have.
    """
    head_bytes = _head_block(attention) * dtype.itemsize
    if head_bytes <= 256:
        return _Tile(queries=64, keys=64, warps=4)
    if head_bytes <= 512:
        return _Tile(queries=32, keys=32, warps=4)
    return _Tile(queries=32, keys=16, warps=8)
