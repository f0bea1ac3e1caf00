"""GGUF's block formats in the order in which a GPU reads them, with the same codes and the same scales.

In a file, a block of 18 or 210 bytes can start at any even address, and each format packs its bits in a way
of its own. On the card, a row is instead a few *planes*, which one kernel reads with wide loads whatever
the format. A *span* is 32 columns, and a *quad* is four.

    low      the low bits of the codes: for each span, one 32-bit word a bit
    high     the other bits of the codes, in the same way
    factors  16 bits a span: its group scales, and then its group offsets
    floats   for each block its scale, and then its offset, in float16

The four codes of a quad lie in the four bytes of a word, and a span's later quads take the next bits of
those bytes. So one shift and one mask give four codes.
"""

from dataclasses import dataclass, replace
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from backend.weights.formats.blocks import BlockFormat
from backend.weights.formats.floats import FloatFormat
from backend.weights.formats.format import EncodedRows, Format, Formats, MatrixFormat, MixedFormat

SPAN = 32
QUAD = 4
_WORD_BYTES = 4
_MOST_PLANE_BITS = 4  # so that a span's part of a plane is one load of 16 bytes
_FACTORS_BITS = 16
_FLOAT16_BYTES = 2
_ROW_ALIGNMENT = 16  # bytes
_SIGNED_BYTE_ZERO = 128
_DECODED_ELEMENTS = 1 << 23  # at a time, as each takes several floats on its way


@dataclass(frozen=True, kw_only=True)
class Planes:
    """The layout of a row. A kernel is compiled for it."""

    spans: int
    low_bits: int
    high_bits: int
    zero_code: int
    codebook: tuple[int, ...] | None  # its entries take the place of the codes, and `zero_code` is theirs
    groups: int  # in a span
    has_offset: bool
    factor_bits: int  # of each; 0 in a format without group scales
    zero_factor: int
    block_spans: int
    # In bytes. The low plane comes first.
    high_start: int
    factors_start: int
    floats_start: int
    floats_end: int
    row_bytes: int


@cache
def planes_of(format: BlockFormat, columns: int) -> Planes:
    spans = columns // SPAN
    low_bits = _MOST_PLANE_BITS if format.code_bits >= _MOST_PLANE_BITS else 2
    groups = SPAN // format.group_columns
    floats_per_block = 2 if format.has_offset else 1
    has_factors = format.group_columns < format.block_columns
    factor_bits = min(8, _FACTORS_BITS // (groups * floats_per_block)) if has_factors else 0

    factors_start = spans * format.code_bits * _WORD_BYTES
    floats_start = factors_start + (spans * _FACTORS_BITS // 8 if has_factors else 0)
    floats_end = floats_start + columns // format.block_columns * floats_per_block * _FLOAT16_BYTES
    return Planes(
        spans=spans,
        low_bits=low_bits,
        high_bits=format.code_bits - low_bits,
        zero_code=_SIGNED_BYTE_ZERO if format.codebook else format.zero_code,
        codebook=tuple(level + _SIGNED_BYTE_ZERO for level in format.codebook) if format.codebook else None,
        groups=groups,
        has_offset=format.has_offset,
        factor_bits=factor_bits,
        zero_factor=_SIGNED_BYTE_ZERO if factor_bits == 8 else 0,
        block_spans=format.block_columns // SPAN,
        high_start=spans * low_bits * _WORD_BYTES,
        factors_start=factors_start,
        floats_start=floats_start,
        floats_end=floats_end,
        row_bytes=floats_end + -floats_end % _ROW_ALIGNMENT,
    )


@dataclass(frozen=True)
class PlaneFormat:
    """A `Format` whose `EncodedRows.values` are bytes [rows, row bytes]. They come from `from_blocks`."""

    blocks: BlockFormat

    @property
    def name(self) -> str:
        return self.blocks.name

    @property
    def unquantised(self) -> FloatFormat:
        return self.blocks.unquantised

    def stored_columns(self, columns: int) -> int:
        return columns

    def row_bytes(self, columns: int) -> int:
        return planes_of(self.blocks, columns).row_bytes

    def panel_row_bytes(self, columns: int) -> int:
        raise TypeError("Planes are only for a GPU.")

    def pack_panels(self, rows: EncodedRows) -> Tensor:
        raise TypeError("Planes are only for a GPU.")

    def empty(self, rows: int, columns: int, device: torch.device) -> EncodedRows:
        return EncodedRows(torch.empty(rows, self.row_bytes(columns), dtype=torch.uint8, device=device))

    def encode(self, rows: Tensor) -> EncodedRows:
        return self.from_blocks(self.blocks.encode(rows))

    def from_blocks(self, rows: EncodedRows) -> EncodedRows:
        unpacked = self.blocks.unpack(rows.values)
        codes = unpacked.codes.flatten(1)
        planes = planes_of(self.blocks, columns=codes.shape[1])
        pieces = [_pack(codes, planes.low_bits, QUAD)]
        if planes.high_bits:
            pieces.append(_pack(codes >> planes.low_bits, planes.high_bits, QUAD))

        if planes.factor_bits:
            present = [each for each in (unpacked.group_scales, unpacked.group_offsets) if each is not None]
            factors = torch.cat([each.reshape(len(rows), planes.spans, -1) for each in present], 2)
            unsigned = (factors.int() + planes.zero_factor).to(torch.uint8)
            filled = pad(unsigned, (0, _FACTORS_BITS // planes.factor_bits - unsigned.shape[2]))
            pieces.append(_pack(filled.flatten(1), planes.factor_bits, run=1))

        floats = torch.stack([each for each in (unpacked.scale, unpacked.offset) if each is not None], 2)
        pieces.append(floats.flatten().view(torch.uint8).view(len(rows), -1))
        return EncodedRows(pad(torch.cat(pieces, 1), (0, planes.row_bytes - planes.floats_end)))

    def decode(self, rows: EncodedRows, columns: int) -> Tensor:
        planes = planes_of(self.blocks, columns)
        codes = _unpack(rows.values[:, : planes.high_start], planes.low_bits, QUAD)
        if planes.high_bits:
            high = rows.values[:, planes.high_start : planes.factors_start]
            codes |= _unpack(high, planes.high_bits, QUAD) << planes.low_bits
        if planes.codebook:
            codes = _on_device(planes.codebook, codes.device)[codes.int()]

        scales, offsets = _scales_and_offsets(rows.values, planes)
        weights = codes.float().sub_(planes.zero_code).view(len(rows), planes.spans, planes.groups, -1)
        weights *= scales[..., None]
        if offsets is not None:
            weights += offsets[..., None]
        return weights.flatten(1)

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        return inputs

    def multiply(self, prepared: Tensor, rows: EncodedRows) -> Tensor:
        columns = prepared.shape[-1]
        step = max(1, _DECODED_ELEMENTS // columns)
        slabs = (rows[first : first + step] for first in range(0, len(rows), step))
        products = [linear(prepared, self.decode(slab, columns).to(prepared.dtype)) for slab in slabs]
        return torch.cat(products, -1)


def formats_on_card(formats: Formats) -> Formats:
    """The formats in which a GPU holds the matrices: planes in place of blocks."""
    return {matrix: _on_card(format) for matrix, format in formats.items()}


def _on_card(format: MatrixFormat) -> MatrixFormat:
    if not isinstance(format, MixedFormat):
        return _in_planes(format)
    return MixedFormat(tuple(replace(each, format=_in_planes(each.format)) for each in format.sections))


def _in_planes(format: Format) -> Format:
    return PlaneFormat(format) if isinstance(format, BlockFormat) else format


def _pack(fields: Tensor, bits: int, run: int) -> Tensor:
    """The low bits of [rows, fields] as bytes. A `run` of fields takes the same bits of as many bytes."""
    by_shift = (fields & (1 << bits) - 1).unflatten(1, (-1, 8 // bits, run))
    packed: Tensor = by_shift[:, :, 0].clone()
    for place in range(1, 8 // bits):
        packed |= by_shift[:, :, place] << place * bits
    return packed.flatten(1)


def _unpack(packed: Tensor, bits: int, run: int) -> Tensor:
    runs = packed.unflatten(1, (-1, run))
    shifted = torch.stack([runs >> shift for shift in range(0, 8, bits)], 2)
    return shifted.flatten(1).bitwise_and_((1 << bits) - 1)


def _scales_and_offsets(values: Tensor, planes: Planes) -> tuple[Tensor, Tensor | None]:
    """Of each group, as float32 [rows, spans, groups]."""
    floats = values.view(torch.float16)[:, planes.floats_start // 2 : planes.floats_end // 2].float()
    of_blocks = floats.unflatten(1, (planes.spans // planes.block_spans, 1, -1))
    both = of_blocks.expand(-1, -1, planes.block_spans, -1).flatten(1, 2)[..., None]
    if planes.factor_bits:
        fields = _unpack(values[:, planes.factors_start : planes.floats_start], planes.factor_bits, run=1)
        factors = fields.float().sub_(planes.zero_factor).view(len(values), planes.spans, -1, planes.groups)
        both = both * factors[:, :, : both.shape[2]]
    return both[:, :, 0], both[:, :, 1] if planes.has_offset else None


@cache
def _on_device(codebook: tuple[int, ...], device: torch.device) -> Tensor:
    return torch.tensor(codebook, dtype=torch.uint8, device=device)
