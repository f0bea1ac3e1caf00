"""The stages of a layer as Triton kernels: ten launches a layer. Importing this module imports Triton."""

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from backend.engines.gpu.kernels import attention, products, rows
from backend.engines.gpu.operations import Operations
from backend.engines.gpu.weights import Matrix
from backend.weights.panels import whole_blocks

# With more tokens, unpacking a matrix once for cuBLAS costs less than unpacking it in every tile.
_MOST_TILED_TOKENS = 128
_TILE = 64
_ROW_TILE_BYTES = 8192
_WIDEST_ROW_TILE = 2048
# One token has too few query rows to fill a GPU, so this many programs share out its keys.
_DECODE_SPLITS = 32


class FusedOperations(Operations):
    def span(self, length: int) -> int | None:
        """The kernel reads the length from the device, so one graph serves the whole cache."""
        return None

    def add_and_normalize(
        self, stream: Tensor, update: Tensor | None, update_norm: Tensor | None, norm: Tensor
    ) -> Tensor:
        model = self.model
        out = self._prepared(stream, self.model.hidden)
        block = next_power_of_2(out.shape[1])
        rows.add_and_normalize[(len(stream),)](
            *(stream, update, update_norm, norm, out),
            epsilon=model.epsilon,
            residual_scale=float(model.residual_scale),
            WIDTH=model.hidden,
            ROTATE=self.int8,
            BLOCK=block,
            num_warps=min(16, max(1, block // 256)),
        )
        return out

    def multiply(self, inputs: Tensor, matrix: Matrix, bias: Tensor | None) -> Tensor:
        tokens, (outputs, width) = len(inputs), matrix.values.shape
        if matrix.scales is None or tokens > _MOST_TILED_TOKENS:
            return super().multiply(inputs, matrix, bias)
        out = inputs.new_empty(tokens, outputs)
        arguments = inputs, matrix.values, matrix.scales, bias, out, outputs, width
        if tokens == 1:
            columns = min(_WIDEST_ROW_TILE, next_power_of_2(width))
            height = _ROW_TILE_BYTES // columns
            products.multiply_one[(cdiv(outputs, height),)](*arguments, ROWS=height, COLUMNS=columns)
        else:
            grid = cdiv(tokens, _TILE), cdiv(outputs, _TILE)
            products.multiply_few[grid](*arguments, tokens, TILE=_TILE)
        return out

    def unpack(self, values: Tensor, scales: Tensor) -> Tensor:
        out = torch.empty_like(values, dtype=self.dtype)
        block = 2048
        products.unpack[len(values), cdiv(values.shape[1], block)](
            values, scales, out, out.shape[1], BLOCK=block
        )
        return out

    def store(
        self,
        projected: Tensor,
        positions: Tensor,
        turns: Tensor | None,
        norms: tuple[Tensor | None, Tensor | None],
        cache: Tensor,
    ) -> Tensor:
        model = self.model
        queries = projected.new_empty(len(projected), model.heads, model.head_size)
        attention.store[len(projected), model.key_heads](
            *(projected, positions, turns, *norms, queries, cache),
            epsilon=model.epsilon,
            HALF=0 if turns is None else turns.shape[1] // 2,
            ROWS=next_power_of_2(model.heads // model.key_heads + 2),
            **self._head_sizes(),
        )
        return queries

    def attend(self, queries: Tensor, positions: Tensor, cache: Tensor, window: int) -> Tensor:
        model = self.model
        tokens = len(queries)
        tallest = 64 if model.head_size <= 128 else 32  # more rows of a wide head spill registers
        splits, height = (_DECODE_SPLITS, 16) if tokens == 1 else (1, tallest)
        mixed = queries.new_empty(tokens, model.heads, splits, model.head_size, dtype=torch.float32)
        log_totals = mixed.new_empty(tokens, model.heads, splits)
        # Two stages of keys and values must fit the 99 KB of shared memory that gaming cards have.
        head_bytes = next_power_of_2(model.head_size) * self.dtype.itemsize
        attention.attend[cdiv(tokens * model.heads // model.key_heads, height), model.key_heads, splits](
            *(queries, positions, cache, mixed, log_totals, tokens),
            scale=float(model.attention_scale),
            CAP=float(model.attention_cap),
            WINDOW=window,
            SPLITS=splits,
            ROWS=height,
            KEYS=64 if head_bytes <= 256 else 32,
            num_stages=2,
            **self._head_sizes(),
        )
        out = self._prepared(queries, model.heads * model.head_size)
        block = 64 if splits > 1 else 1024
        attention.merge[tokens, cdiv(out.shape[1], block)](
            *(mixed, log_totals, out),
            HEADS=model.heads,
            SIZE=model.head_size,
            SPLITS=splits,
            ROTATE=self.int8,
            BLOCK=block,
        )
        return out

    def activate(self, gate_and_up: Tensor) -> Tensor:
        model = self.model
        block = 1024
        out = self._prepared(gate_and_up, model.intermediate)
        rows.activate[len(out), cdiv(out.shape[1], block)](
            gate_and_up, out, WIDTH=model.intermediate, GELU=model.uses_gelu, ROTATE=self.int8, BLOCK=block
        )
        return out

    def _prepared(self, like: Tensor, width: int) -> Tensor:
        return like.new_empty(len(like), whole_blocks(width) if self.int8 else width, dtype=self.dtype)

    def _head_sizes(self) -> dict[str, int]:
        model = self.model
        return {
            "KEY_HEADS": model.key_heads,
            "GROUP": model.heads // model.key_heads,
            "SIZE": model.head_size,
            "BLOCK": max(16, next_power_of_2(model.head_size)),
        }
