"""Products with a quantised matrix, and looking up its rows. Floats are left to cuBLAS."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear as multiply_floats
from triton import cdiv, next_power_of_2

from backend.architectures.architecture import Linear
from backend.architectures.tensors import Matrix
from backend.engines.gpu.fused.dense import COLUMNS_PER_WARP, FEW_TOKENS, FusedDense
from backend.engines.gpu.kernels import experts, int8, tiles
from backend.engines.gpu.kernels.planes import multiply_planes
from backend.engines.operations import Embed
from backend.engines.twin.planes import PlaneFormat, Planes, planes_of
from backend.weights.formats.format import EncodedRows, Format, MatrixFormat
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mixed import only_format
from backend.weights.formats.mxfp4 import MXFP4

# With more tokens, unpacking an int8 matrix once for cuBLAS costs less than unpacking it in every tile.
_MOST_TOKENS_WITHOUT_UNPACKING = 128
_UNPACKED_COLUMNS = 1024  # for one program

_TILE_WEIGHTS = 4096
_SUMMED_TILE_WEIGHTS = 2048  # of each expert, where one program sums all of a token's
_FEWEST_TILE_COLUMNS = 32
_MOST_TILE_COLUMNS = 1024

_WARP = 32  # threads
_PLANE_TILE_ROWS = 8  # they share the work of converting the inputs
_MOST_PLANE_TILE_WARPS = 4


class FusedProducts(FusedDense):
    def embed(self, operation: Embed, tokens: Tensor) -> Tensor:
        table = operation.table
        format = only_format(self.weights.formats[table])
        if not _is_packed(format):
            return super().embed(operation, tokens)
        rows = self.weights.matrices[table]
        out = rows.values.new_empty(len(tokens), format.stored_columns(table.columns), dtype=torch.float32)
        _unpack_into(out, format, rows, picked=tokens, factor=operation.scale)
        return out[:, : table.columns].contiguous()

    def multiply(self, linear: Linear, inputs: Tensor) -> Tensor:
        if self._multiplies_in_place(linear.weight, len(inputs)):
            return self._multiply_in_place(linear, inputs)
        return super().multiply(linear, inputs)

    def _product(self, matrix: Matrix, inputs: Tensor) -> Tensor:
        """The sections of a mixed matrix come this way."""
        if self._multiplies_in_place(matrix, len(inputs)):
            return self._multiply_in_place(Linear(matrix), inputs)
        return super()._product(matrix, inputs)

    def _multiplies_in_place(self, matrix: Matrix, token_count: int) -> bool:
        """Whether a kernel reads the weights as they are stored. If not, they are unpacked for cuBLAS."""
        format = self.weights.formats[matrix]
        if format == INT8:
            return token_count <= (_MOST_TOKENS_WITHOUT_UNPACKING if self._has_tensor_cores else 1)
        return _is_packed(format) and token_count <= FEW_TOKENS

    def _multiply_in_place(self, linear: Linear, inputs: Tensor) -> Tensor:
        if self.weights.formats[linear.weight] != INT8:
            return self._multiply_each(linear, inputs)
        product = int8.multiply_one if len(inputs) == 1 else int8.multiply_few
        return product(inputs, self.weights.matrices[linear.weight], self._vector(linear.bias))

    def _unpack_and_multiply(self, format: Format, rows: EncodedRows, inputs: Tensor) -> Tensor:
        if format == INT8:
            return multiply_floats(inputs, int8.unpack(rows, self.dtype))
        if not _is_packed(format):
            return super()._unpack_and_multiply(format, rows, inputs)
        unpacked = inputs.new_empty(len(rows), inputs.shape[1])
        _unpack_into(unpacked, format, rows)
        return multiply_floats(inputs, unpacked)

    def _multiply_each(
        self, linear: Linear, inputs: Tensor, chosen: Tensor | None = None, shares: Tensor | None = None
    ) -> Tensor:
        """For a few tokens, each on its own. Without experts, it gives a row for each token.

        With `chosen`, it gives a row for each choice or, with `shares`, each token's weighted sum of those.
        """
        matrix = linear.weight
        rows = self.weights.matrices[matrix]
        choice_count = len(inputs) if chosen is None else chosen.numel()
        summed = 1 if shares is None else shares.shape[1]
        row_count = matrix.rows_per_expert
        out = inputs.new_empty(choice_count // summed, row_count)

        planes = planes_if_any(self.weights.formats[matrix], matrix.columns)
        if planes:
            kernel = multiply_planes
            options = {
                "row_count": row_count,
                "PLANES": planes,
                **plane_tile(row_count, summed * planes.spans),
            }
        else:
            kernel = experts.multiply_each
            width = inputs.shape[1]
            options = {"scales": rows.scales, "ROW_COUNT": row_count, "WIDTH": width, **_tile(summed, width)}
        kernel[cdiv(row_count, options["ROWS"]), len(out)](
            inputs=inputs,
            weights=rows.values,
            bias=self._vector(linear.bias),
            chosen=chosen,
            shares=shares,
            out=out,
            CHOICES_PER_INPUT=choice_count // len(inputs),
            SUMMED=summed,
            **options,
        )
        return out


def planes_if_any(format: MatrixFormat, columns: int) -> Planes | None:
    return planes_of(format.blocks, columns) if isinstance(format, PlaneFormat) else None


def plane_tile(row_count: int, spans: int) -> dict[str, Any]:
    warps = min(next_power_of_2(cdiv(spans, _WARP)), _MOST_PLANE_TILE_WARPS)
    rows = _PLANE_TILE_ROWS if row_count >= _PLANE_TILE_ROWS else 1
    return {"ROWS": rows, "THREADS": warps * _WARP, "num_warps": warps}


def _tile(summed: int, width: int) -> dict[str, Any]:
    columns = min(max(next_power_of_2(width), _FEWEST_TILE_COLUMNS), _MOST_TILE_COLUMNS)
    weights = _TILE_WEIGHTS if summed == 1 else _SUMMED_TILE_WEIGHTS
    return {"ROWS": weights // columns, "COLUMNS": columns, "num_warps": cdiv(columns, COLUMNS_PER_WARP)}


def _is_packed(format: MatrixFormat) -> bool:
    """Whether it has scales for blocks of columns."""
    return isinstance(format, PlaneFormat) or format == MXFP4


def _unpack_into(
    out: Tensor, format: Format, rows: EncodedRows, picked: Tensor | None = None, factor: float = 1
) -> None:
    row_count, width = out.shape
    tiles.unpack_rows[row_count, cdiv(width, _UNPACKED_COLUMNS)](
        weights=rows.values,
        scales=rows.scales,
        picked=picked,
        factor=float(factor),
        out=out,
        PLANES=planes_if_any(format, width),
        WIDTH=width,
        COLUMNS=_UNPACKED_COLUMNS,
    )
