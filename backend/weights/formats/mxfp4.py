"""MXFP4, the 4-bit format of the Open Compute Project. A matrix that is published in it runs in it.

A block is 32 columns of a row. Each weight is a *code* of four bits, which picks one of `VALUES`, and the
block has one byte of scale, which stands for 2 ** (byte - 127).

As in safetensors files, a byte of `EncodedRows.values` holds an even column in its low half, and the next
column in its high half.

In a CPU panel it stands as the block formats do.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from backend.weights.formats.blocks.panels import PanelLayout, ScaleType, pack_blocks
from backend.weights.formats.blocks.unpacking import UnpackedBlocks, bit_fields
from backend.weights.formats.floats import BFLOAT16, FloatFormat
from backend.weights.formats.format import EncodedRows
from backend.weights.panels import MXFP4_BLOCK, MXFP4_BLOCK_BYTES, MXFP4_MAGNITUDES

if TYPE_CHECKING:
    import torch
    from torch import Tensor

VALUES = (*MXFP4_MAGNITUDES, *(-magnitude for magnitude in MXFP4_MAGNITUDES))
_SIGN_BIT = 8
_SCALE_SHIFT = 23  # moves a scale's byte to where a float32 has its exponent
_LARGEST_EXPONENT = 2  # of a value, as 6 is 1.5 * 2 ** 2

# The kernels multiply integers, so they take twice each value and half of each scale.
PANEL_LAYOUT = PanelLayout(
    block_columns=MXFP4_BLOCK,
    group_columns=MXFP4_BLOCK,
    code_bits=4,
    codebook=tuple(int(2 * value) for value in VALUES),
    scale_type=ScaleType.EXPONENT,
)


@dataclass(frozen=True)
class Mxfp4Format:
    name: str = "mxfp4"

    @property
    def unquantised(self) -> FloatFormat:
        return BFLOAT16

    def stored_columns(self, columns: int) -> int:
        return _blocks(columns) * MXFP4_BLOCK

    def row_bytes(self, columns: int) -> int:
        return _blocks(columns) * (MXFP4_BLOCK_BYTES + 1)

    def panel_row_bytes(self, columns: int) -> int:
        return self.row_bytes(columns)

    def empty(self, rows: int, columns: int, device: torch.device) -> EncodedRows:
        import torch

        values = torch.empty(rows, _blocks(columns) * MXFP4_BLOCK_BYTES, dtype=torch.uint8, device=device)
        scales = torch.empty(rows, _blocks(columns), dtype=torch.uint8, device=device)
        return EncodedRows(values, scales)

    def encode(self, rows: Tensor) -> EncodedRows:
        """Rounds to the nearest value, which is exact for floats that came from this format."""
        import torch

        blocks = self.prepare_inputs(rows.float()).unflatten(1, (-1, MXFP4_BLOCK))
        exponents = blocks.abs().amax(2).view(torch.int32) >> _SCALE_SHIFT  # biased, as the scales are
        scales = (exponents - _LARGEST_EXPONENT).clamp_min(1).to(torch.uint8)
        scaled = (blocks / powers_of_two(scales)[..., None]).flatten(1)

        midpoints = scaled.new_tensor([(low + high) / 2 for low, high in pairwise(MXFP4_MAGNITUDES)])
        codes = (torch.bucketize(scaled.abs(), midpoints) + _SIGN_BIT * (scaled < 0)).to(torch.uint8)
        return EncodedRows(codes[:, 0::2] | codes[:, 1::2] << 4, scales)

    def decode(self, rows: EncodedRows, columns: int) -> Tensor:
        from torch.nn.functional import embedding

        assert rows.scales is not None
        pairs = embedding(rows.values.int(), _values_of_bytes(rows.values.device))
        blocks = pairs.view(*rows.scales.shape, MXFP4_BLOCK)
        return blocks.mul_(powers_of_two(rows.scales)[..., None]).flatten(-2)[..., :columns]

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        from torch.nn.functional import pad

        return pad(inputs, (0, -inputs.shape[-1] % MXFP4_BLOCK))

    def multiply(self, prepared: Tensor, rows: EncodedRows) -> Tensor:
        from torch.nn.functional import linear

        return linear(prepared, self.decode(rows, prepared.shape[-1]).to(prepared.dtype))

    def pack_panels(self, rows: EncodedRows) -> Tensor:
        padded = rows.in_whole_panels()
        assert padded.scales is not None
        codes = bit_fields(padded.values, bits=4, run=1).unflatten(1, (-1, MXFP4_BLOCK))
        return pack_blocks(PANEL_LAYOUT, UnpackedBlocks(codes, padded.scales))


MXFP4 = Mxfp4Format()


def powers_of_two(scales: Tensor) -> Tensor:
    """The float32 that each byte stands for. The byte is its exponent, but 2 ** -127 is subnormal."""
    import torch

    bits = scales.int() << _SCALE_SHIFT
    return bits.clamp_min_(1 << (_SCALE_SHIFT - 1)).view(torch.float32)


def _blocks(columns: int) -> int:
    return (columns + MXFP4_BLOCK - 1) // MXFP4_BLOCK


@cache
def _values_of_bytes(device: torch.device) -> Tensor:
    """[byte, its two values]"""
    import torch

    pairs = [(low, high) for high in VALUES for low in VALUES]
    return torch.tensor(pairs, dtype=torch.float32, device=device)
