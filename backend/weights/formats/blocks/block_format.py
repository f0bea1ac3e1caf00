"""What all of GGUF's block formats have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from backend.architectures.architecture import UnsupportedModelError
from backend.weights.formats.blocks.panels import PanelLayout, pack_blocks
from backend.weights.formats.blocks.unpacking import UnpackedBlocks
from backend.weights.formats.floats import BFLOAT16, FloatFormat
from backend.weights.formats.format import EncodedRows
from backend.weights.panels import LANES

if TYPE_CHECKING:
    import torch
    from torch import Tensor

# The bits of a group number in a CPU panel, and what is added to it so that it is never negative.
# IQ4_XS needs only 6 bits, but has too few groups to fill a plane of 2.
_GROUP_NUMBERS = {
    "Q2_K": (4, 0),
    "Q3_K": (6, 32),
    "Q4_K": (6, 0),
    "Q5_K": (6, 0),
    "Q6_K": (8, 128),
    "IQ4_XS": (8, 128),
}


@dataclass(frozen=True, kw_only=True)
class BlockFormat:
    """`EncodedRows.values` holds the bytes of the file, scales and all. A row is always whole blocks.

    Each weight is stored as a *code* of a few bits, which stands for a whole number, its *level*:

        weight = scale * group scale * level + offset * group offset

    The scale and the offset belong to a block, and the other two to a *group* of its columns. A format that
    lacks a factor leaves it out.
    """

    name: str  # as GGUF names the type
    block_columns: int
    block_bytes: int
    group_columns: int  # all of a block's, in a format without group scales
    code_bits: int
    zero_code: int = 0  # a level is its code less this
    codebook: tuple[int, ...] | None = None  # or else the entry of this that its code picks
    has_offset: bool = False
    float_places: tuple[int, ...]  # the bytes of a block at which its scale and its offset start
    unpack_blocks: Callable[[Tensor], UnpackedBlocks] = field(repr=False)

    @property
    def unquantised(self) -> FloatFormat:
        return BFLOAT16

    @property
    def panel_layout(self) -> PanelLayout:
        group_bits, zero_group_number = _GROUP_NUMBERS.get(self.name, (0, 0))
        return PanelLayout(
            block_columns=self.block_columns,
            group_columns=self.group_columns,
            code_bits=self.code_bits,
            zero_code=self.zero_code,
            codebook=self.codebook,
            has_offset=self.has_offset,
            group_bits=group_bits,
            zero_group_number=zero_group_number,
        )

    def stored_columns(self, columns: int) -> int:
        return columns

    def row_bytes(self, columns: int) -> int:
        return columns // self.block_columns * self.block_bytes

    def panel_row_bytes(self, columns: int) -> int:
        return columns // self.block_columns * self.panel_layout.block_bytes // LANES

    def empty(self, rows: int, columns: int, device: torch.device) -> EncodedRows:
        import torch

        return EncodedRows(torch.empty(rows, self.row_bytes(columns), dtype=torch.uint8, device=device))

    def encode(self, rows: Tensor) -> EncodedRows:
        """Good weights of so few bits need calibration, so they can only come from a file."""
        raise UnsupportedModelError(f"one of its tensors is not stored as {self.name}, as its file says")

    def unpack(self, values: Tensor) -> UnpackedBlocks:
        """`values` are bytes [rows, row bytes]."""
        return self.unpack_blocks(values.unflatten(-1, (-1, self.block_bytes)))

    def has_finite_scales(self, rows: EncodedRows) -> bool:
        """Any other bits in a block make valid weights."""
        import torch

        halves = rows.values.view(torch.float16).unflatten(-1, (-1, self.block_bytes // 2))
        return all(bool(halves[..., place // 2].isfinite().all()) for place in self.float_places)

    def decode(self, rows: EncodedRows, columns: int) -> Tensor:
        blocks = self.unpack(rows.values)
        weights: Tensor = self._levels(blocks.codes).unflatten(-1, (-1, self.group_columns))
        weights *= _for_each_group(blocks.scale, blocks.group_scales)
        if blocks.offset is not None:
            weights += _for_each_group(blocks.offset, blocks.group_offsets)
        return weights.flatten(-3)

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        return inputs

    def multiply(self, prepared: Tensor, rows: EncodedRows) -> Tensor:
        from torch.nn.functional import linear

        return linear(prepared, self.decode(rows, prepared.shape[-1]).to(prepared.dtype))

    def pack_panels(self, rows: EncodedRows) -> Tensor:
        return pack_blocks(self.panel_layout, self.unpack(rows.in_whole_panels().values))

    def _levels(self, codes: Tensor) -> Tensor:
        if self.codebook is None:
            return codes.float().sub_(self.zero_code)
        return _as_floats(self.codebook, codes.device)[codes.int()]


def _for_each_group(of_blocks: Tensor, of_groups: Tensor | None) -> Tensor:
    """Their product, as float32 [rows, blocks, groups, 1]."""
    factors = of_blocks.float()[..., None]
    if of_groups is not None:
        factors = factors * of_groups
    return factors[..., None]


@cache
def _as_floats(codebook: tuple[int, ...], device: torch.device) -> Tensor:
    import torch

    return torch.tensor(codebook, dtype=torch.float32, device=device)
