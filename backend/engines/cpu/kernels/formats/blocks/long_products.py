"""A product for many rows of inputs, which is limited by arithmetic and not by memory.

It takes `WIDEST_TILE` panels, and goes through their columns in *chunks*. A chunk is unpacked once, and stays
in the first-level cache while all strips of rows pass by it.
"""

from backend.engines.cpu.kernels.formats.blocks.instructions import advance, each, for_range, smaller, store
from backend.engines.cpu.kernels.formats.blocks.layouts import FLOATS_BYTES, Target
from backend.engines.cpu.kernels.formats.blocks.short_products import panel_bytes
from backend.engines.cpu.kernels.formats.blocks.tiles import Rows, add_run
from backend.engines.cpu.kernels.formats.blocks.unpacking import Run, for_each_run
from backend.engines.cpu.kernels.formats.dispatch import PRODUCT_SCRATCH_BYTES
from backend.engines.cpu.kernels.pointers import I64
from backend.engines.cpu.kernels.tile import (
    CACHE_LINE,
    FIRST_LEVEL,
    FLOATS,
    SECOND_LEVEL,
    WIDEST_TILE,
    Value,
    prefetch,
    spaced,
)
from backend.weights.formats.blocks.panels import QUAD_BYTES
from backend.weights.panels import LANES

_CHUNK_COLUMNS = 256
_PREFETCH_INPUTS = True


def emit_long_product(
    target: Target, weights: Value, columns: Value, strips: Value, rows: Rows, scratch: Value
) -> None:
    """A strip has the processor's `tile_rows`, and there is at least one."""
    builder = target.builder
    processor = target.processor
    assert WIDEST_TILE * _unpacked_bytes(target) <= PRODUCT_SCRATCH_BYTES
    stride = panel_bytes(target, columns)
    _zero_results(target, builder.mul(strips, I64(processor.tile_rows)), rows)

    with for_range(builder, 0, columns, _CHUNK_COLUMNS) as first_column:
        count = smaller(builder, builder.sub(columns, first_column), I64(_CHUNK_COLUMNS))
        chunk = advance(builder, weights, panel_bytes(target, first_column))
        with for_range(builder, 0, WIDEST_TILE) as panel:
            unpacked = advance(builder, scratch, panel, _unpacked_bytes(target))
            _unpack(target, advance(builder, chunk, panel, stride), count, unpacked)

        # After the last chunk, this thread will most likely get the panels that follow.
        is_last = builder.icmp_signed("==", builder.add(first_column, count), columns)
        next_panels = advance(builder, weights, WIDEST_TILE, stride)
        upcoming = builder.select(is_last, next_panels, advance(builder, chunk, panel_bytes(target, count)))

        run_columns = I64(target.run.columns)
        inputs = advance(
            builder, rows.inputs, builder.udiv(first_column, run_columns), target.run.input_bytes
        )
        with for_range(builder, 0, strips) as strip:
            _prefetch_share(target, upcoming, stride, strip, strips)
            row = builder.mul(strip, I64(processor.tile_rows))
            with for_range(builder, 0, WIDEST_TILE, processor.tile_panels) as panel:
                unpacked = advance(builder, scratch, panel, _unpacked_bytes(target))
                own_rows = rows._replace(inputs=inputs).starting_at(builder, row, panel)
                _emit_tile(target, unpacked, builder.udiv(count, run_columns), own_rows)


def _unpacked_bytes(target: Target) -> int:
    """Of one panel's chunk."""
    return _CHUNK_COLUMNS // target.run.columns * target.run.weights_bytes


def _zero_results(target: Target, row_count: Value, rows: Rows) -> None:
    builder = target.builder
    with for_range(builder, 0, row_count) as row:
        for panel in range(WIDEST_TILE):
            store(builder, each(FLOATS, 0), rows.starting_at(builder, row, panel).out)


def _unpack(target: Target, chunk: Value, columns: Value, unpacked: Value) -> None:
    builder = target.builder
    layout = target.run
    with for_each_run(target, [chunk], columns) as (index, (run,)):
        codes = advance(builder, unpacked, index, layout.weights_bytes)
        factors = advance(builder, codes, layout.codes_bytes)
        quads = [run.quad(quad) for quad in range(layout.quads)]
        for quad, value in enumerate(quads):
            store(builder, value, advance(builder, codes, quad, QUAD_BYTES))
        for factor in range(layout.factors):
            store(builder, run.factor(factor), advance(builder, factors, factor, FLOATS_BYTES))


def _prefetch_share(target: Target, chunk: Value, stride: Value, strip: Value, strips: Value) -> None:
    """Each strip asks memory for its share of a chunk, so that reading and arithmetic overlap."""
    builder = target.builder
    chunk_bytes = _CHUNK_COLUMNS // target.layout.block_columns * target.layout.block_bytes
    lines = I64(chunk_bytes // CACHE_LINE + 1)
    first = builder.udiv(builder.mul(lines, strip), strips)
    stop = builder.udiv(builder.mul(lines, builder.add(strip, I64(1))), strips)
    with for_range(builder, first, stop) as line:
        for panel in spaced(builder, chunk, stride, WIDEST_TILE):
            prefetch(builder, advance(builder, panel, line, CACHE_LINE), SECOND_LEVEL)


def _emit_tile(target: Target, unpacked: Value, runs: Value, rows: Rows) -> None:
    """It adds to the results. The integer sums fill the registers, so the totals stay in memory."""
    builder = target.builder
    layout = target.run
    height = target.processor.tile_rows
    panels = range(target.processor.tile_panels)
    inputs = spaced(builder, rows.inputs, rows.input_stride, height)
    outs = spaced(builder, rows.out, rows.out_stride, height)
    totals = [[advance(builder, out, panel, LANES) for panel in panels] for out in outs]

    with for_range(builder, 0, runs) as index:
        first = advance(builder, unpacked, index, layout.weights_bytes)
        starts = [advance(builder, first, panel, _unpacked_bytes(target)) for panel in panels]
        weights = [Run(target, start, advance(builder, start, layout.codes_bytes)) for start in starts]
        run_inputs = [advance(builder, row, index, layout.input_bytes) for row in inputs]
        if _PREFETCH_INPUTS:
            for row in run_inputs:
                prefetch(builder, advance(builder, row, height, rows.input_stride), FIRST_LEVEL)
        add_run(target, weights, run_inputs, totals)
