"""Products with the experts that `routing` has chosen.

A matrix is [experts * ROW_COUNT, WIDTH], in one of the forms that `tiles` lists.

A row of `inputs` serves CHOICES_PER_INPUT choices: all of a token's in the first product, one in the second.
"""

import triton
import triton.language as tl

from backend.engines.gpu.kernels.int8 import as_float
from backend.engines.gpu.kernels.tiles import load_tile, mxfp4_factors, unpack_mxfp4

_RUN = tl.constexpr(8)  # the weights that a thread holds side by side, in any format


@triton.jit
def _range_in_runs(start: tl.constexpr, COUNT: tl.constexpr, LENGTH: tl.constexpr) -> tl.tensor:
    """[1, COUNT], written so that the compiler sees only runs of LENGTH, and gives each thread one.

    Otherwise a thread would take 16 bytes of each tensor. To line narrow weights up with their inputs, the
    compiler would then move them all through shared memory.
    """
    places = tl.arange(0, COUNT)[None, :]
    return start + places // LENGTH * LENGTH + places % LENGTH


@triton.jit
def _multiply_runs(
    inputs: tl.tensor,
    weights: tl.tensor,
    scales: tl.tensor,
    expert_row: tl.tensor,  # the first of the expert's
    first_column: tl.constexpr,
    ROW_COUNT: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """[ROWS, runs]: the product of each run of weights in the program's rows with its inputs."""
    RUNS: tl.constexpr = COLUMNS // _RUN
    rows = expert_row + _program_rows(tl.arange(0, ROWS), ROW_COUNT, ROWS)[:, None]
    columns = _range_in_runs(first_column, COLUMNS, _RUN)
    in_row = columns < WIDTH
    input_row = tl.load(inputs + columns, in_row, 0.0).to(tl.float32)

    if weights.dtype.element_ty == tl.uint8:
        places = _range_in_runs(first_column // 2, COLUMNS // 2, _RUN // 2)
        values = unpack_mxfp4(tl.load(weights + rows * (WIDTH // 2) + places, places < WIDTH // 2, 0))
        # Loaded as one flat range, each factor arrives in the thread that has its run.
        runs = tl.arange(0, ROWS * RUNS)
        run_rows = expert_row + _program_rows(runs // RUNS, ROW_COUNT, ROWS)
        factors = tl.reshape(
            mxfp4_factors(scales, run_rows, first_column + runs % RUNS * _RUN, WIDTH), ROWS, RUNS
        )
    else:
        stored = tl.load(weights + rows * WIDTH + columns, in_row, 0, eviction_policy="evict_first")
        values = as_float(stored) if weights.dtype.element_ty == tl.int8 else stored.to(tl.float32)
        factors = 1.0 if scales is None else tl.load(scales + rows)
    return tl.sum(tl.reshape(values * input_row, ROWS, RUNS, _RUN), 2) * factors


@triton.jit
def _program_rows(tile_rows: tl.tensor, ROW_COUNT: tl.constexpr, ROWS: tl.constexpr) -> tl.tensor:
    """From rows of this program's tile to rows of an expert. Those past the last repeat it."""
    return tl.minimum(tl.program_id(0) * ROWS + tile_rows, ROW_COUNT - 1)


@triton.jit
def multiply_each(
    inputs: tl.tensor,
    weights: tl.tensor,
    scales: tl.tensor,
    bias: tl.tensor,  # [experts * ROW_COUNT], or None
    chosen: tl.tensor,  # [choices], or None if the matrix has no experts: then each token is one choice
    shares: tl.tensor,  # [choices], or None if SUMMED is 1
    out: tl.tensor,  # [choices / SUMMED, ROW_COUNT]
    ROW_COUNT: tl.constexpr,
    WIDTH: tl.constexpr,
    CHOICES_PER_INPUT: tl.constexpr,
    SUMMED: tl.constexpr,  # how many choices make one row of `out`, each times its share
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """For a few tokens. A program reads ROWS rows of the experts of SUMMED choices, and each weight once.

    `planes.multiply_planes` does the same for planes.
    """
    out_row = tl.program_id(1)
    run_sums = tl.zeros((ROWS, COLUMNS // _RUN), tl.float32)
    biases = tl.zeros((ROWS,), tl.float32)
    # The loops are unrolled, so that many loads can be under way at once.
    for rank in tl.static_range(SUMMED):
        choice = out_row * SUMMED + rank
        expert_row = 0 if chosen is None else tl.load(chosen + choice).to(tl.int64) * ROW_COUNT
        share = 1.0 if shares is None else tl.load(shares + choice)
        input_row = inputs + choice // CHOICES_PER_INPUT * WIDTH
        for first_column in tl.static_range(0, WIDTH, COLUMNS):
            run_sums += share * _multiply_runs(
                input_row, weights, scales, expert_row, first_column, ROW_COUNT, WIDTH, ROWS, COLUMNS
            )
        if bias is not None:
            biases += share * tl.load(bias + expert_row + _program_rows(tl.arange(0, ROWS), ROW_COUNT, ROWS))

    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    tl.store(out + out_row * ROW_COUNT + rows, tl.sum(run_sums, 1) + biases, rows < ROW_COUNT)


@triton.jit(do_not_specialize=["token_count"])
def multiply_groups(
    inputs: tl.tensor,
    weights: tl.tensor,
    scales: tl.tensor,
    bias: tl.tensor,  # [EXPERTS * ROW_COUNT], or None
    groups: tl.tensor,  # [EXPERTS, token_count]
    group_sizes: tl.tensor,  # [EXPERTS]
    out: tl.tensor,  # [choices, ROW_COUNT]
    token_count: tl.tensor,
    PLANES: tl.constexpr,
    ROW_COUNT: tl.constexpr,
    WIDTH: tl.constexpr,
    CHOICES_PER_INPUT: tl.constexpr,
    EXPERTS: tl.constexpr,
    EXPERTS_BLOCK: tl.constexpr,
    CHOICES: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """For a prompt, on tensor cores. A program takes ROWS rows of one expert, and a tile of its group.

    The groups' tiles are numbered in the experts' order. The host does not know how many there are, so it
    launches as many as there could be.
    """
    tile = tl.program_id(1)
    experts = tl.arange(0, EXPERTS_BLOCK)
    tile_counts = tl.cdiv(tl.load(group_sizes + experts, experts < EXPERTS, 0), CHOICES)
    is_earlier = tl.cumsum(tile_counts, 0) <= tile
    expert = tl.sum(is_earlier.to(tl.int32))
    if expert >= EXPERTS:
        return
    first_tile = tl.sum(tl.where(is_earlier, tile_counts, 0))

    # Choices and rows past the last repeat it, and are not stored.
    places = (tile - first_tile) * CHOICES + tl.arange(0, CHOICES)[None, :]
    group_size = tl.load(group_sizes + expert)
    choices = tl.load(groups + expert * token_count + tl.minimum(places, group_size - 1)).to(tl.int64)
    tile_rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    rows = expert.to(tl.int64) * ROW_COUNT + tl.minimum(tile_rows, ROW_COUNT - 1)
    input_pointers = inputs + choices // CHOICES_PER_INPUT * WIDTH

    # The weights are the left factor, as tensor cores take only that one from registers once it is unpacked.
    sums = tl.zeros((ROWS, CHOICES), tl.float32)
    for first_column in range(0, WIDTH, COLUMNS):
        columns = first_column + tl.arange(0, COLUMNS)[:, None]
        input_tile = tl.load(input_pointers + columns, columns < WIDTH, 0.0)
        weight_tile = load_tile(weights, scales, rows, first_column, PLANES, WIDTH, COLUMNS)
        sums = tl.dot(weight_tile.to(input_tile.dtype), input_tile, sums)

    if weights.dtype.element_ty == tl.int8:
        sums *= tl.load(scales + rows)
    if bias is not None:
        sums += tl.load(bias + rows)
    tl.store(out + choices * ROW_COUNT + tile_rows, sums, (places < group_size) & (tile_rows < ROW_COUNT))


@triton.jit
def sum_choices(
    outputs: tl.tensor,  # [choices, WIDTH]
    shares: tl.tensor,  # [choices]
    out: tl.tensor,  # [tokens, WIDTH]
    WIDTH: tl.constexpr,
    PER_TOKEN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token and BLOCK of columns. The order of the sum is the same in every run."""
    token = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    total = tl.zeros((BLOCK,), tl.float32)
    for rank in tl.static_range(PER_TOKEN):
        choice = token * PER_TOKEN + rank
        output = tl.load(outputs + choice * WIDTH + columns, in_row, 0.0).to(tl.float32)
        total += output * tl.load(shares + choice)
    tl.store(out + token * WIDTH + columns, total, in_row)
