"""Reads matrices whose rows are planes. `backend.engines.twin.planes` has the layout.

PLANES is a `Planes`. A row is given as a pointer to its first byte.
"""

import triton
import triton.language as tl

from backend.engines.twin import planes

_SPAN = tl.constexpr(planes.SPAN)
_QUAD = tl.constexpr(planes.QUAD)
_QUADS = tl.constexpr(planes.SPAN // planes.QUAD)  # in a span
_RUN = tl.constexpr(8)  # columns whose 16-bit floats are one load or one store
_EACH_BYTE = tl.constexpr(0x01010101)

# 2**23, as a float32 and as its bits. From this float on, one step of the bits is exactly 1.
_MAGIC_FLOAT = tl.constexpr(2.0**23)
_MAGIC_BITS = tl.constexpr(0x4B000000)

# The bits of a whole number below 2**24, read as a float32, are that number times 2**-149. A GPU multiplies
# such tiny floats at full speed, so a code needs no conversion, only a mask. The inputs make up for most of
# the shortfall, which leaves them room up to 2**27. The finished sums make up for the rest.
_INPUT_GAIN = tl.constexpr(2.0**100)
_SUM_GAIN = tl.constexpr(2.0**49)


@triton.jit
def _load(rows: tl.tensor, START: tl.constexpr, places: tl.tensor, TYPE: tl.constexpr) -> tl.tensor:
    """Numbers of the plane that starts at this byte of a row."""
    return tl.load((rows + START).to(tl.pointer_type(TYPE)) + places).to(tl.uint32)


@triton.jit
def _quad_in(word: tl.tensor, quad: tl.tensor, BITS: tl.constexpr) -> tl.tensor:
    """One plane's bits of four codes, a byte each."""
    return (word >> (quad * BITS % 8)) & (_EACH_BYTE * ((1 << BITS) - 1))


@triton.jit
def _look_up(codes: tl.tensor, PLANES: tl.constexpr, FIRST: tl.constexpr, BITS: tl.constexpr) -> tl.tensor:
    """For each byte, the entry that its lowest BITS bits pick, counting from the codebook's entry FIRST."""
    if BITS == 0:
        entries = tl.full(codes.shape, PLANES.codebook[FIRST] * _EACH_BYTE, tl.uint32)
    else:
        is_upper = ((codes >> (BITS - 1)) & _EACH_BYTE) * 0xFF
        lower = _look_up(codes, PLANES, FIRST, BITS - 1)
        upper = _look_up(codes, PLANES, FIRST + (1 << (BITS - 1)), BITS - 1)
        entries = lower ^ ((lower ^ upper) & is_upper)
    return entries


@triton.jit
def _codes(low_word: tl.tensor, high_word: tl.tensor, quad: tl.tensor, PLANES: tl.constexpr) -> tl.tensor:
    """The four of a span's quad, a byte each, from the words in which it lies."""
    codes = _quad_in(low_word, quad, PLANES.low_bits)
    if PLANES.high_bits:
        codes |= _quad_in(high_word, quad, PLANES.high_bits) << PLANES.low_bits
    if PLANES.codebook is not None:
        codes = _look_up(codes, PLANES, 0, PLANES.low_bits)
    return codes


@triton.jit
def _field(word: tl.tensor, place: tl.tensor, BITS: tl.constexpr, ZERO: tl.constexpr) -> tl.tensor:
    """As a float, less ZERO. The instruction that converts would be slower than these few."""
    field = (word >> (place * BITS)) & ((1 << BITS) - 1)
    return (field | _MAGIC_BITS).to(tl.float32, bitcast=True) - (_MAGIC_FLOAT + ZERO)


@triton.jit
def _of_group(
    floats: tl.tensor, factors: tl.tensor, group: tl.tensor, IS_OFFSET: tl.constexpr, PLANES: tl.constexpr
) -> tl.tensor:
    """The whole scale of a span's group, or its whole offset, from the bits of its floats and factors."""
    value = (floats >> (16 * IS_OFFSET)).to(tl.uint16).to(tl.float16, bitcast=True).to(tl.float32)
    if PLANES.factor_bits:
        value *= _field(factors, IS_OFFSET * PLANES.groups + group, PLANES.factor_bits, PLANES.zero_factor)
    return value


@triton.jit
def load_tile(
    rows: tl.tensor,  # [ROWS, 1]
    first_column: tl.tensor,
    PLANES: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """Float32 [ROWS, COLUMNS]. Columns past the end repeat the last eight."""
    runs = first_column // _RUN + tl.arange(0, COLUMNS // _RUN)[None, :]
    runs = tl.minimum(runs, PLANES.spans * (_SPAN // _RUN) - 1)
    spans = runs // (_SPAN // _RUN)
    quads = (runs % (_SPAN // _RUN) * 2).to(tl.uint32)  # the first of a run's two, which share their words

    low_words = _load(rows, 0, runs * PLANES.low_bits // 4, tl.uint32)
    high_words = None
    if PLANES.high_bits:
        high_words = _load(rows, PLANES.high_start, runs * PLANES.high_bits // 4, tl.uint32)
    FLOATS: tl.constexpr = tl.uint32 if PLANES.has_offset else tl.uint16
    floats = _load(rows, PLANES.floats_start, spans // PLANES.block_spans, FLOATS)
    factors = _load(rows, PLANES.factors_start, spans, tl.uint16) if PLANES.factor_bits else None

    first_quad = _codes(low_words, high_words, quads, PLANES)
    second_quad = _codes(low_words, high_words, quads + 1, PLANES)
    codes = tl.join(first_quad, second_quad)
    ZERO: tl.constexpr = PLANES.zero_code
    even_levels = tl.join(_field(codes, 0, 8, ZERO), _field(codes, 2, 8, ZERO))
    odd_levels = tl.join(_field(codes, 1, 8, ZERO), _field(codes, 3, 8, ZERO))
    levels = tl.reshape(tl.join(even_levels, odd_levels), rows.shape[0], COLUMNS // _RUN, _RUN)

    groups = quads * PLANES.groups // _QUADS
    weights = levels * _of_group(floats, factors, groups, 0, PLANES)[:, :, None]
    if PLANES.has_offset:
        weights += _of_group(floats, factors, groups, 1, PLANES)[:, :, None]
    return tl.reshape(weights, rows.shape[0], COLUMNS)


@triton.jit
def _apart(values: tl.tensor) -> tl.tuple:
    """From [threads, rows, count] to so many tensors [threads, rows]. No number leaves its thread."""
    THREADS: tl.constexpr = values.shape[0]
    ROWS: tl.constexpr = values.shape[1]
    COUNT: tl.constexpr = values.shape[2]
    if COUNT == 1:
        parts = (tl.reshape(values, THREADS, ROWS),)
    else:
        first, second = tl.split(tl.permute(tl.reshape(values, THREADS, ROWS, 2, COUNT // 2), 0, 1, 3, 2))
        parts = _apart(first) + _apart(second)
    return parts


@triton.jit
def _load_rows(pointers: tl.tensor, ROWS: tl.constexpr, STRIDE: tl.constexpr) -> tl.tensor:
    """From [threads, count] in the first row to [threads, count, ROWS].

    Each row is a load of its own. Of one load, some releases of Triton would give the rows to different
    threads, and then move every weight through shared memory.
    """
    if ROWS == 1:
        values = tl.load(pointers)
    else:
        even_rows = _load_rows(pointers, ROWS // 2, 2 * STRIDE)
        values = tl.join(even_rows, _load_rows(pointers + STRIDE, ROWS // 2, 2 * STRIDE))
    return tl.reshape(values, pointers.shape[0], pointers.shape[1], ROWS)


@triton.jit
def _load_in_each_row(
    first_row: tl.tensor,
    START: tl.constexpr,
    places: tl.tensor,  # [threads, 1]; each holds COUNT numbers
    COUNT: tl.constexpr,
    TYPE: tl.constexpr,
    PLANES: tl.constexpr,
    ROWS: tl.constexpr,
) -> tl.tuple:
    """COUNT tensors [threads, ROWS], from the plane that starts at this byte of a row."""
    pointers = (first_row + START).to(tl.pointer_type(TYPE)) + places * COUNT + tl.arange(0, COUNT)[None, :]
    values = _load_rows(pointers, ROWS, PLANES.row_bytes * 8 // TYPE.primitive_bitwidth)
    return _apart(tl.permute(values.to(tl.uint32), 0, 2, 1))


@triton.jit
def _load_inputs(inputs: tl.tensor, spans: tl.tensor) -> tl.tuple:
    """A float32 for each column of each span."""
    LOADED: tl.constexpr = _RUN * 16 // inputs.dtype.element_ty.primitive_bitwidth  # columns in 16 bytes
    pointers = (inputs + spans * _SPAN)[:, :, None] + tl.arange(0, LOADED)[None, None, :]
    columns = ()
    for first in tl.static_range(0, _SPAN, LOADED):
        columns = columns + _apart(tl.load(pointers + first).to(tl.float32))
    return columns


@triton.jit
def _add_quad(dots: tl.tensor, codes: tl.tensor, inputs: tl.tuple, QUAD: tl.constexpr) -> tl.tensor:
    """Adds four codes times their inputs, over _SUM_GAIN. That is two instructions for each weight."""
    for byte in tl.static_range(_QUAD):
        if byte < _QUAD - 1:  # it stays in its place, for which its input makes up
            code = codes & (0xFF << (8 * byte))
            gained = inputs[QUAD * _QUAD + byte] * (_INPUT_GAIN / (1 << (8 * byte)))
        else:
            code = codes >> (8 * byte)
            gained = inputs[QUAD * _QUAD + byte] * _INPUT_GAIN
        dots = tl.fma(code.to(tl.float32, bitcast=True), tl.broadcast_to(gained, dots.shape), dots)
    return dots


@triton.jit
def _multiply_spans(
    first_row: tl.tensor, inputs: tl.tensor, spans: tl.tensor, PLANES: tl.constexpr, ROWS: tl.constexpr
) -> tl.tensor:
    """[threads, ROWS]: the product of each thread's span of each row with its inputs, over _SUM_GAIN."""
    low_words = _load_in_each_row(first_row, 0, spans, PLANES.low_bits, tl.uint32, PLANES, ROWS)
    if PLANES.high_bits:
        HIGH_BITS: tl.constexpr = PLANES.high_bits
        high_words = _load_in_each_row(
            first_row, PLANES.high_start, spans, HIGH_BITS, tl.uint32, PLANES, ROWS
        )
    FLOATS: tl.constexpr = tl.uint32 if PLANES.has_offset else tl.uint16
    blocks = spans // PLANES.block_spans
    floats = _load_in_each_row(first_row, PLANES.floats_start, blocks, 1, FLOATS, PLANES, ROWS)[0]
    factors = None
    if PLANES.factor_bits:
        factors = _load_in_each_row(first_row, PLANES.factors_start, spans, 1, tl.uint16, PLANES, ROWS)[0]
    columns = _load_inputs(inputs, spans)

    GROUPS: tl.constexpr = PLANES.groups
    GROUP_QUADS: tl.constexpr = _QUADS // GROUPS
    products = tl.zeros(floats.shape, tl.float32)
    for group in tl.static_range(GROUPS):
        # All of a group's weights have the same zero and the same offset, so those need only the inputs' sum.
        input_sums = tl.zeros(spans.shape, tl.float32)
        for column in tl.static_range(group * GROUP_QUADS * _QUAD, (group + 1) * GROUP_QUADS * _QUAD):
            input_sums += columns[column]
        input_sums *= 1 / _SUM_GAIN

        dots = tl.zeros(floats.shape, tl.float32)
        if PLANES.zero_code:
            dots -= input_sums * PLANES.zero_code
        for quad in tl.static_range(group * GROUP_QUADS, (group + 1) * GROUP_QUADS):
            low_word = low_words[quad * PLANES.low_bits // 8]
            high_word = high_words[quad * PLANES.high_bits // 8] if PLANES.high_bits else None
            dots = _add_quad(dots, _codes(low_word, high_word, quad, PLANES), columns, quad)

        products += dots * _of_group(floats, factors, group, 0, PLANES)
        if PLANES.has_offset:
            products += input_sums * _of_group(floats, factors, group, 1, PLANES)
    return products


@triton.jit(do_not_specialize=["row_count"])
def multiply_planes(
    inputs: tl.tensor,  # [choices / CHOICES_PER_INPUT, columns]
    weights: tl.tensor,  # bytes [experts * row_count, the bytes of a row]
    bias: tl.tensor,  # [experts * row_count], or None
    chosen: tl.tensor,  # [choices], or None if the matrix has no experts: then each token is one choice
    shares: tl.tensor,  # [choices], or None if SUMMED is 1
    out: tl.tensor,  # [choices / SUMMED, row_count]
    row_count: tl.tensor,  # of one expert
    PLANES: tl.constexpr,
    CHOICES_PER_INPUT: tl.constexpr,
    SUMMED: tl.constexpr,  # how many choices make one row of `out`, each times its share
    ROWS: tl.constexpr,  # no more than row_count
    THREADS: tl.constexpr,
) -> None:
    """For a few tokens. A program takes ROWS rows, and each of its threads one span of them at a time.

    The spans of summed choices count as those of one long row, so narrow experts keep all threads busy too.
    """
    out_row = tl.program_id(1)
    # The last tile overlaps the one before it, so that no row needs a mask. Both store the same numbers.
    first_row = tl.minimum(tl.program_id(0) * ROWS, row_count - ROWS)
    SPANS: tl.constexpr = SUMMED * PLANES.spans

    sums = tl.zeros((THREADS, ROWS), tl.float32)
    for first_place in range(0, SPANS, THREADS):
        places = first_place + tl.arange(0, THREADS)[:, None]
        real_places = tl.minimum(places, SPANS - 1)  # those past the last repeat it, and count for nothing
        choices = out_row
        spans = real_places
        if SUMMED > 1:
            choices = out_row * SUMMED + real_places // PLANES.spans
            spans = real_places % PLANES.spans

        matrix_row = first_row.to(tl.int64)
        if chosen is not None:
            matrix_row += tl.load(chosen + choices).to(tl.int64) * row_count
        input_rows = inputs + choices // CHOICES_PER_INPUT * (PLANES.spans * _SPAN)
        products = _multiply_spans(weights + matrix_row * PLANES.row_bytes, input_rows, spans, PLANES, ROWS)
        share = 1.0 if shares is None else tl.load(shares + choices)
        sums += products * tl.where(places < SPANS, share, 0.0)

    rows = first_row + tl.arange(0, ROWS)
    totals = tl.sum(sums, 0) * _SUM_GAIN
    if bias is not None:
        for rank in tl.static_range(SUMMED):
            choice = out_row * SUMMED + rank
            expert = 0 if chosen is None else tl.load(chosen + choice)
            bias_share = 1.0 if shares is None else tl.load(shares + choice)
            totals += bias_share * tl.load(bias + expert * row_count + rows)
    tl.store(out + out_row * row_count + rows, totals)
