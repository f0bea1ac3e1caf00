"""How the block formats, MXFP4 and block int8 stand in the panels that the CPU kernels read.

A panel's blocks follow one another. Each holds, for all 16 rows:

    the scales; the offsets; the group scales and then the group offsets; the codes, in *runs*

A run is 32 columns, or one group if that is longer.

Small numbers are stored in *quads* of 64 bytes. A quad of codes is [row][4 columns], which is what one
dot-product instruction takes. A quad of group numbers is [4 groups][row].

Numbers of fewer than 8 bits are cut into *planes* of 4, 2 or 1 bits, the lowest first. In a plane of 4 bits,
two quads share their bytes, and so on. So shifts and masks unpack a whole quad, and no byte has to move.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from backend.weights.panels import LANES

if TYPE_CHECKING:
    from torch import Tensor

    from backend.weights.formats.blocks.unpacking import UnpackedBlocks

_SHORTEST_RUN = 32
QUAD_COLUMNS = 4
QUAD_BYTES = LANES * QUAD_COLUMNS


class ScaleType(Enum):
    """Of a block's scale and its offset."""

    FLOAT16 = auto()
    BFLOAT16 = auto()
    EXPONENT = auto()  # a byte that stands for 2 ** (byte - 128)

    @property
    def size(self) -> int:
        return 1 if self is ScaleType.EXPONENT else 2


@dataclass(frozen=True, kw_only=True)
class PanelLayout:
    """All that the kernels know of a format. The fields mean what those of `BlockFormat` do."""

    block_columns: int
    group_columns: int
    code_bits: int
    zero_code: int = 0
    codebook: tuple[int, ...] | None = None
    has_offset: bool = False
    group_bits: int = 0  # 0 without group numbers
    zero_group_number: int = 0
    scale_type: ScaleType = ScaleType.FLOAT16
    is_rotated: bool = False  # as the int8 formats are, and so its inputs must be

    @property
    def groups(self) -> int:
        return self.block_columns // self.group_columns

    @property
    def group_numbers(self) -> int:
        return self.groups * (1 + self.has_offset) if self.group_bits else 0

    @property
    def run_columns(self) -> int:
        return max(_SHORTEST_RUN, self.group_columns)

    @property
    def runs(self) -> int:
        return self.block_columns // self.run_columns

    @property
    def run_bytes(self) -> int:
        return LANES * self.run_columns * self.code_bits // 8

    # Where the fields of a panel's block start, and where it ends.

    @property
    def offsets_start(self) -> int:
        return LANES * self.scale_type.size

    @property
    def group_numbers_start(self) -> int:
        return self.offsets_start + LANES * self.scale_type.size * self.has_offset

    @property
    def codes_start(self) -> int:
        return self.group_numbers_start + LANES * self.group_numbers * self.group_bits // 8

    @property
    def block_bytes(self) -> int:
        return self.codes_start + self.runs * self.run_bytes


def plane_widths(bits: int) -> list[int]:
    """In bits, from the lowest plane to the highest."""
    return [width for width in (8, 4, 2, 1) if bits & width]


def pack_blocks(layout: PanelLayout, blocks: UnpackedBlocks) -> Tensor:
    """Gives bytes [panel, block, the block's bytes]. The rows must be whole panels."""
    import torch

    floats = [each for each in (blocks.scale, blocks.offset) if each is not None]
    fields = [_rows_last(each).view(torch.uint8) for each in floats]

    if numbers := [each for each in (blocks.group_scales, blocks.group_offsets) if each is not None]:
        unsigned = torch.cat(numbers, -1).view(torch.uint8) + layout.zero_group_number
        quads = _rows_last(unsigned).flatten(2).unflatten(2, (-1, QUAD_BYTES))
        fields.append(_planes(quads, layout.group_bits))

    quads = _rows_last(blocks.codes.contiguous().view(torch.int32)).view(torch.uint8)
    runs = quads.unflatten(2, (-1, layout.run_columns // QUAD_COLUMNS))
    fields.append(_planes(runs, layout.code_bits).flatten(2))
    return torch.cat(fields, 2)


def _rows_last(values: Tensor) -> Tensor:
    """From [row, ...] to [panel, ..., row in the panel]."""
    import torch

    moved: Tensor = values.unflatten(0, (-1, LANES)).movedim(1, -1)
    return moved.clone(memory_format=torch.contiguous_format)


def _planes(quads: Tensor, bits: int) -> Tensor:
    """From [..., quads, bytes of a quad] to [..., bytes of all planes]."""
    import torch

    planes = []
    lowest_bit = 0
    for width in plane_widths(bits):
        fields = quads if width == bits else quads >> lowest_bit & (1 << width) - 1
        first, *others = fields.unflatten(-2, (-1, 8 // width)).unbind(-2)
        for place, field in enumerate(others, 1):
            first = first.add(field, alpha=1 << place * width)
        planes.append(first.flatten(-2))
        lowest_bit += width
    return torch.cat(planes, -1)
