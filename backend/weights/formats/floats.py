"""Matrices that are stored as plain floating-point numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from backend.weights.formats.format import EncodedRows
from backend.weights.panels import LANES

if TYPE_CHECKING:
    import torch
    from torch import Tensor


@dataclass(frozen=True)
class FloatFormat:
    name: str  # as torch names the type
    number_bytes: int

    @property
    def unquantised(self) -> FloatFormat:
        return self

    def stored_columns(self, columns: int) -> int:
        return columns

    def row_bytes(self, columns: int) -> int:
        return columns * self.number_bytes

    def panel_row_bytes(self, columns: int) -> int:
        return self.row_bytes(columns)

    def empty(self, rows: int, columns: int, device: torch.device) -> EncodedRows:
        import torch

        return EncodedRows(torch.empty(rows, columns, dtype=getattr(torch, self.name), device=device))

    def encode(self, rows: Tensor) -> EncodedRows:
        import torch

        return EncodedRows(rows.to(getattr(torch, self.name)))

    def decode(self, rows: EncodedRows, columns: int) -> Tensor:
        return rows.values.float()

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        return inputs

    def multiply(self, prepared: Tensor, rows: EncodedRows) -> Tensor:
        from torch.nn.functional import linear

        return linear(prepared, rows.values.to(prepared.dtype))

    def pack_panels(self, rows: EncodedRows) -> Tensor:
        """[panel, column, row in the panel]"""
        values = rows.in_whole_panels().values
        return values.reshape(-1, LANES, values.shape[1]).transpose(1, 2).contiguous()


BFLOAT16 = FloatFormat("bfloat16", 2)
FLOAT16 = FloatFormat("float16", 2)
FLOAT32 = FloatFormat("float32", 4)


def float_format_of(dtype: torch.dtype) -> FloatFormat:
    return FloatFormat(str(dtype).removeprefix("torch."), dtype.itemsize)
