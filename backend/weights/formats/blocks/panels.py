"""How the block formats stand in the panels that the CPU kernels read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backend.weights.formats.format import EncodedRows
from backend.weights.panels import LANES

if TYPE_CHECKING:
    from torch import Tensor

    from backend.weights.formats.blocks.block_format import BlockFormat


def row_bytes(format: BlockFormat, columns: int) -> int:
    return format.row_bytes(columns)


def pack(format: BlockFormat, rows: EncodedRows) -> Tensor:
    """[panel, block, row in the panel, the block's bytes]"""
    values = rows.in_whole_panels().values
    return values.view(len(values) // LANES, LANES, -1, format.block_bytes).transpose(1, 2).contiguous()
