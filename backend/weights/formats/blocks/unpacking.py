"""Where each of GGUF's block formats keeps its bits.

Every function takes bytes [rows, blocks, bytes of a block], and its first line cuts a block into its fields.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor


class UnpackedBlocks(NamedTuple):
    """Blocks of any format in one form. `BlockFormat` says how these make weights."""

    codes: Tensor  # uint8 [rows, blocks, columns of a block]
    scale: Tensor  # float16 [rows, blocks]
    group_scales: Tensor | None = None  # int8 [rows, blocks, groups]
    offset: Tensor | None = None  # as `scale`
    group_offsets: Tensor | None = None  # as `group_scales`


# Blocks of 32 columns.


def q4_0(blocks: Tensor) -> UnpackedBlocks:
    scale, codes = blocks.split([2, 16], -1)
    return UnpackedBlocks(bit_fields(codes, bits=4, run=16), _float16(scale))


def q4_1(blocks: Tensor) -> UnpackedBlocks:
    scale, offset, codes = blocks.split([2, 2, 16], -1)
    return UnpackedBlocks(bit_fields(codes, bits=4, run=16), _float16(scale), offset=_float16(offset))


def q5_0(blocks: Tensor) -> UnpackedBlocks:
    scale, high, low = blocks.split([2, 4, 16], -1)
    codes = bit_fields(low, bits=4, run=16) | bit_fields(high, bits=1, run=1) << 4
    return UnpackedBlocks(codes, _float16(scale))


def q5_1(blocks: Tensor) -> UnpackedBlocks:
    scale, offset, high, low = blocks.split([2, 2, 4, 16], -1)
    codes = bit_fields(low, bits=4, run=16) | bit_fields(high, bits=1, run=1) << 4
    return UnpackedBlocks(codes, _float16(scale), offset=_float16(offset))


def q8_0(blocks: Tensor) -> UnpackedBlocks:
    scale, levels = blocks.split([2, 32], -1)
    return UnpackedBlocks(levels ^ 128, _float16(scale))  # turning a signed byte's top bit over adds 128


# Blocks of 256 columns. They store a minimum that is subtracted, so their offset is its negative.


def q2_k(blocks: Tensor) -> UnpackedBlocks:
    groups, codes, scale, minimum = blocks.split([16, 64, 2, 2], -1)
    return UnpackedBlocks(
        codes=bit_fields(codes, bits=2, run=32),
        scale=_float16(scale),
        group_scales=_int8(groups & 15),
        offset=-_float16(minimum),
        group_offsets=_int8(groups >> 4),
    )


def q3_k(blocks: Tensor) -> UnpackedBlocks:
    high, low, groups_low, groups_high, scale = blocks.split([32, 64, 8, 4, 2], -1)
    codes = bit_fields(low, bits=2, run=32) | bit_fields(high, bits=1, run=32) << 2
    groups = bit_fields(groups_low, bits=4, run=8) | bit_fields(groups_high, bits=2, run=4) << 4
    return UnpackedBlocks(codes, _float16(scale), _int8(groups) - 32)


def q4_k(blocks: Tensor) -> UnpackedBlocks:
    scale, minimum, groups, codes = blocks.split([2, 2, 12, 128], -1)
    group_scales, group_offsets = _six_bit_groups(groups)
    return UnpackedBlocks(
        bit_fields(codes, bits=4, run=32), _float16(scale), group_scales, -_float16(minimum), group_offsets
    )


def q5_k(blocks: Tensor) -> UnpackedBlocks:
    scale, minimum, groups, high, low = blocks.split([2, 2, 12, 32, 128], -1)
    codes = bit_fields(low, bits=4, run=32) | bit_fields(high, bits=1, run=32) << 4
    group_scales, group_offsets = _six_bit_groups(groups)
    return UnpackedBlocks(codes, _float16(scale), group_scales, -_float16(minimum), group_offsets)


def q6_k(blocks: Tensor) -> UnpackedBlocks:
    low, high, groups, scale = blocks.split([128, 64, 16, 2], -1)
    codes = bit_fields(low, bits=4, run=64) | bit_fields(high, bits=2, run=32) << 4
    return UnpackedBlocks(codes, _float16(scale), _int8(groups))


def iq4_xs(blocks: Tensor) -> UnpackedBlocks:
    scale, groups_high, groups_low, codes = blocks.split([2, 2, 4, 128], -1)
    groups = bit_fields(groups_low, bits=4, run=1) | bit_fields(groups_high, bits=2, run=1) << 4
    return UnpackedBlocks(bit_fields(codes, bits=4, run=16), _float16(scale), _int8(groups) - 32)


def bit_fields(packed: Tensor, bits: int, run: int) -> Tensor:
    """Gives a byte to each number of `bits` bits.

    `run` bytes hold the first `run` numbers in their lowest bits, the next `run` above those, and so on until
    they are full. Then come the next `run` bytes.
    """
    import torch

    runs = packed.unflatten(-1, (-1, run))
    fields = torch.stack([runs >> shift for shift in range(0, 8, bits)], -2)
    return fields.bitwise_and_((1 << bits) - 1).flatten(-3)


def _six_bit_groups(packed: Tensor) -> tuple[Tensor, Tensor]:
    """Eight scales and eight offsets from 12 bytes.

    The first four of each have a byte to themselves. Its two spare bits are the top of one of the other four,
    whose low bits are in the last four bytes.
    """
    import torch

    scales, offsets, rest = packed.split([4, 4, 4], -1)
    last_scales = rest & 15 | scales >> 6 << 4
    last_offsets = rest >> 4 | offsets >> 6 << 4
    all_scales = torch.cat([scales & 63, last_scales], -1)
    all_offsets = torch.cat([offsets & 63, last_offsets], -1)
    return _int8(all_scales), _int8(all_offsets)


def _float16(two_bytes: Tensor) -> Tensor:
    import torch

    return two_bytes.view(torch.float16).squeeze(-1)


def _int8(numbers: Tensor) -> Tensor:
    import torch

    return numbers.view(torch.int8)
