"""Q4_K by plain rounding, which gives a benchmark's random weights the bytes and the speed of a real file."""

import torch
from torch import Tensor

from backend.weights.formats.blocks import BLOCK_FORMATS, BlockFormat
from backend.weights.formats.format import EncodedRows

_LARGEST_CODE = 15
_LARGEST_FACTOR = 63


class _RoundedQ4K(BlockFormat):
    def encode(self, rows: Tensor) -> EncodedRows:
        groups = rows.float().view(
            len(rows), -1, self.block_columns // self.group_columns, self.group_columns
        )
        depths = -groups.amin(3).clamp(max=0)  # how far below zero each group reaches
        minimum, group_minimums = _in_factors(depths)
        above_lowest = groups + (minimum * group_minimums)[..., None]
        scale, group_scales = _in_factors(above_lowest.amax(3) / _LARGEST_CODE)
        codes = _rounded(above_lowest / (scale * group_scales)[..., None], _LARGEST_CODE)

        fields = [
            scale.half().view(torch.uint8),
            minimum.half().view(torch.uint8),
            _twelve_bytes(group_scales, group_minimums),
            (codes[:, :, 0::2] | codes[:, :, 1::2] << 4).flatten(2),
        ]
        return EncodedRows(torch.cat(fields, 2).flatten(1))


def _in_factors(values: Tensor) -> tuple[Tensor, Tensor]:
    """From [rows, blocks, groups] to a float for each block, times six bits for each group."""
    of_block = (values.amax(2, keepdim=True) / _LARGEST_FACTOR).half().float()
    return of_block, _rounded(values / of_block, _LARGEST_FACTOR)


def _rounded(values: Tensor, largest: int) -> Tensor:
    return values.nan_to_num().round().clamp(0, largest).to(torch.uint8)


def _twelve_bytes(scales: Tensor, minimums: Tensor) -> Tensor:
    first_scales, last_scales = scales.chunk(2, 2)
    first_minimums, last_minimums = minimums.chunk(2, 2)
    pieces = [
        first_scales | last_scales >> 4 << 6,
        first_minimums | last_minimums >> 4 << 6,
        last_scales & 15 | last_minimums << 4,
    ]
    return torch.cat(pieces, 2)


ROUNDED_Q4_K = _RoundedQ4K(**vars(BLOCK_FORMATS["Q4_K"]))
