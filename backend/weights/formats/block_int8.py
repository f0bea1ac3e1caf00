"""int8 as the CPU engine runs it: rotated like `int8`, but with a bfloat16 scale for every 64 columns.

The scales cost 3% more bytes, and halve the weights' squared error. The kernels spend that on rounding the
activations to int8 too, which processors multiply twice as fast as int16.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from backend.weights.formats.blocks.panels import PanelLayout, ScaleType, pack_blocks
from backend.weights.formats.blocks.unpacking import UnpackedBlocks
from backend.weights.formats.floats import BFLOAT16, FloatFormat
from backend.weights.formats.format import EncodedRows
from backend.weights.formats.int8 import rotate
from backend.weights.panels import BLOCK, whole_blocks

if TYPE_CHECKING:
    import torch
    from torch import Tensor

# Rounding a scale to bfloat16 can shrink it by one part in 257, and 127 steps still round to 127.
_LARGEST_VALUE = 127
_SMALLEST_SCALE = 1e-30  # so that a block of zeros is not divided by zero

PANEL_LAYOUT = PanelLayout(
    block_columns=BLOCK,
    group_columns=BLOCK,
    code_bits=8,
    zero_code=128,
    scale_type=ScaleType.BFLOAT16,
    is_rotated=True,
)


@dataclass(frozen=True)
class BlockInt8Format:
    name: str = "block_int8"

    @property
    def unquantised(self) -> FloatFormat:
        return BFLOAT16

    def stored_columns(self, columns: int) -> int:
        return whole_blocks(columns)

    def row_bytes(self, columns: int) -> int:
        return whole_blocks(columns) // BLOCK * (BLOCK + BFLOAT16.number_bytes)

    def panel_row_bytes(self, columns: int) -> int:
        return self.row_bytes(columns)

    def empty(self, rows: int, columns: int, device: torch.device) -> EncodedRows:
        import torch

        values = torch.empty(rows, whole_blocks(columns), dtype=torch.int8, device=device)
        scales = torch.empty(rows, whole_blocks(columns) // BLOCK, dtype=torch.bfloat16, device=device)
        return EncodedRows(values, scales)

    def encode(self, rows: Tensor) -> EncodedRows:
        import torch

        blocks = rotate(rows).unflatten(1, (-1, BLOCK))
        scales = (blocks.abs().amax(2) / _LARGEST_VALUE).clamp_min(_SMALLEST_SCALE).bfloat16()
        values = blocks.div_(scales.float()[..., None]).round_().to(torch.int8)
        return EncodedRows(values.flatten(1), scales)

    def decode(self, rows: EncodedRows, columns: int) -> Tensor:
        return rotate(_rotated_weights(rows))[:, :columns]

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        return rotate(inputs)

    def multiply(self, prepared: Tensor, rows: EncodedRows) -> Tensor:
        from torch.nn.functional import linear

        return linear(prepared, _rotated_weights(rows).to(prepared.dtype))

    def pack_panels(self, rows: EncodedRows) -> Tensor:
        import torch

        padded = rows.in_whole_panels()
        assert padded.scales is not None
        codes = padded.values.view(torch.uint8) ^ 128  # turning a signed byte's top bit over adds 128
        return pack_blocks(PANEL_LAYOUT, UnpackedBlocks(codes.unflatten(1, (-1, BLOCK)), padded.scales))


BLOCK_INT8 = BlockInt8Format()


def _rotated_weights(rows: EncodedRows) -> Tensor:
    assert rows.scales is not None
    blocks: Tensor = rows.values.unflatten(1, (-1, BLOCK))
    return (blocks * rows.scales.float()[..., None]).flatten(1)
