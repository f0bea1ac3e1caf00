"""Gives each row of a product to the loops that suit it. Both kinds give the same bits."""

from backend.engines.cpu.kernels.formats.blocks.layouts import Target
from backend.engines.cpu.kernels.formats.blocks.long_products import emit_long_product
from backend.engines.cpu.kernels.formats.blocks.short_products import emit_short_product
from backend.engines.cpu.kernels.formats.blocks.tiles import Rows
from backend.engines.cpu.kernels.pointers import I64
from backend.engines.cpu.kernels.tile import WIDEST_TILE, Value

_FEWEST_LONG_ROWS = 12  # from here on, it is quicker to unpack the weights once


def emit_multiply(
    target: Target,
    weights: Value,
    panels: Value,
    columns: Value,
    inputs: Value,
    input_stride: Value,
    row_count: Value,
    out: Value,
    out_stride: Value,
    scratch: Value,
) -> None:
    builder = target.builder
    rows = Rows(inputs, input_stride, out, out_stride)
    strip_rows = I64(target.processor.tile_rows)
    is_wide = builder.icmp_signed("==", panels, I64(WIDEST_TILE))
    is_long = builder.and_(is_wide, builder.icmp_signed(">=", row_count, I64(_FEWEST_LONG_ROWS)))
    strips = builder.select(is_long, builder.udiv(row_count, strip_rows), I64(0))
    with builder.if_then(is_long):
        emit_long_product(target, weights, columns, strips, rows, scratch)

    done = builder.mul(strips, strip_rows)
    left = builder.sub(row_count, done)
    emit_short_product(target, weights, panels, columns, left, rows.starting_at(builder, done))
