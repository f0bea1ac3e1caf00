"""Caesura's own int8 format, which needs no calibration.

Each block of 64 columns is multiplied by a Hadamard matrix. That rotation spreads a large weight over its
block, so one scale for each row is enough. The activations get the same rotation, and the two cancel in the
product.

The *packed* form holds panels of 16 rows: first the weights as [column pair][row][2], then the 16 float32
scales. With the scales in the same tensor, transformers and accelerate can tie, move and offload it like
any other.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from backend.weights.formats.floats import BFLOAT16, FloatFormat
from backend.weights.formats.format import EncodedRows
from backend.weights.panels import BLOCK, LANES, SCALE_BYTES, slab_rows, whole_blocks, whole_panels

if TYPE_CHECKING:
    import torch
    from torch import Tensor

_LARGEST_VALUE = 127
_SMALLEST_SCALE = 1e-30  # so that a row of zeros is not divided by zero


@dataclass(frozen=True)
class Int8Format:
    name: str = "int8"

    @property
    def unquantised(self) -> FloatFormat:
        return BFLOAT16

    def stored_columns(self, columns: int) -> int:
        return whole_blocks(columns)

    def row_bytes(self, columns: int) -> int:
        return whole_blocks(columns) + SCALE_BYTES

    def panel_row_bytes(self, columns: int) -> int:
        return self.row_bytes(columns)

    def empty(self, rows: int, columns: int, device: torch.device) -> EncodedRows:
        import torch

        values = torch.empty(rows, whole_blocks(columns), dtype=torch.int8, device=device)
        scales = torch.empty(rows, dtype=torch.float32, device=device)
        return EncodedRows(values, scales)

    def encode(self, rows: Tensor) -> EncodedRows:
        values, scales = _quantize(rows)
        return EncodedRows(values, scales)

    def decode(self, rows: EncodedRows, columns: int) -> Tensor:
        assert rows.scales is not None
        return rotate(rows.values * rows.scales[:, None])[:, :columns]

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        return rotate(inputs)

    def multiply(self, prepared: Tensor, rows: EncodedRows) -> Tensor:
        import torch

        assert rows.scales is not None
        unpacked = torch.empty_like(rows.values, dtype=prepared.dtype)
        torch.mul(rows.values, rows.scales[:, None], out=unpacked)
        return torch.nn.functional.linear(prepared, unpacked)

    def pack_panels(self, rows: EncodedRows) -> Tensor:
        import torch

        padded = rows.in_whole_panels()
        assert padded.scales is not None
        panels = len(padded) // LANES
        pairs = padded.values.view(torch.int16).view(panels, LANES, -1).transpose(1, 2)
        value_bytes = pairs.reshape(panels, -1).view(torch.int8)
        scale_bytes = padded.scales.view(panels, LANES).view(torch.int8)
        return torch.cat([value_bytes, scale_bytes], 1).view(len(padded), -1)


INT8 = Int8Format()


def rotate(values: Tensor) -> Tensor:
    """Pads the last dimension to whole blocks and rotates each, in float32. It is its own inverse."""
    from torch.nn.functional import pad

    missing_columns = -values.shape[-1] % BLOCK
    padded = pad(values.float(), (0, missing_columns)) if missing_columns else values.float()
    blocks = padded.reshape(-1, BLOCK)
    return (blocks @ _hadamard(values.device)).reshape(padded.shape)


@cache
def _hadamard(device: torch.device) -> Tensor:
    import torch

    matrix = torch.ones(1, 1, dtype=torch.float32, device="cpu")
    while len(matrix) < BLOCK:
        upper_half = torch.cat([matrix, matrix], 1)
        lower_half = torch.cat([matrix, -matrix], 1)
        matrix = torch.cat([upper_half, lower_half])
    return (matrix / BLOCK**0.5).to(device)  # type: ignore[no-any-return]


def _quantize(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated rows in int8, and the float32 scale of each."""
    import torch

    rotated = rotate(weight)
    scales = (rotated.abs().amax(1) / _LARGEST_VALUE).clamp_min(_SMALLEST_SCALE)
    values = rotated.div_(scales[:, None]).round_().to(torch.int8)
    return values, scales


def packed_shape(rows: int, columns: int) -> tuple[int, int]:
    return whole_panels(rows), INT8.row_bytes(columns)


def pack(weight: Tensor) -> Tensor:
    """Converts floats [outputs, inputs] to the packed form, on the same device."""
    import torch

    packed = torch.empty(packed_shape(*weight.shape), dtype=torch.int8, device=weight.device)
    step = slab_rows(weight.shape[1])
    for first_row in range(0, len(weight), step):
        rows = slice(first_row, first_row + step)
        packed[rows] = INT8.pack_panels(INT8.encode(weight[rows]))
    return packed


def rotated_weights(packed: Tensor) -> Tensor:
    """All rows of a packed matrix as floats, still rotated."""
    values, scales = _split_panels(packed)
    return values.reshape(len(packed), -1) * scales.reshape(-1, 1)


def look_up_rows(packed: Tensor, rows: Tensor, columns: int) -> Tensor:
    """Some rows of a packed matrix, as close to the original as int8 keeps them."""
    values, scales = _split_panels(packed)
    panel = rows // LANES
    lane = rows % LANES
    rotated = values[panel, lane].flatten(-2) * scales[panel, lane][..., None]
    return rotate(rotated)[..., :columns]


def _split_panels(packed: Tensor) -> tuple[Tensor, Tensor]:
    """Views of the values as [panel, row, column pair, 2], and of the scales as [panel, row]."""
    import torch

    panels = packed.view(len(packed) // LANES, -1)
    values = panels[:, : -LANES * SCALE_BYTES]
    scales = panels[:, -LANES * SCALE_BYTES :]
    return values.unflatten(1, (-1, LANES, 2)).transpose(1, 2), scales.view(torch.float32)
