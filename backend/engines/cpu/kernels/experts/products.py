"""From the tokens' inputs, through their experts, to the weighted sums."""

from typing import Any

from backend.engines.cpu.kernels.activation import activate_row
from backend.engines.cpu.kernels.compiler import inlined, kernel
from backend.engines.cpu.kernels.experts.records import ExpertsRecord, LinearRecord
from backend.engines.cpu.kernels.formats.dispatch import multiply, prepare_row
from backend.engines.cpu.kernels.formats.inputs import Inputs, row_address, some_rows, step_inputs
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int8s, int64s
from backend.engines.cpu.kernels.records import Step
from backend.engines.cpu.kernels.tile import WIDEST_TILE
from backend.engines.cpu.kernels.vectors import add_to_rows
from backend.weights.panels import LANES

_TILES_IN_A_SHORT_RUN = 4


@kernel
def most_groups(experts: int, per_token: int, tokens: int) -> int:
    return min(experts, tokens * per_token)


@kernel
def count_tiles(linear: LinearRecord) -> int:
    """How many tiles stand side by side in one expert's product."""
    return (linear.matrix.panels + WIDEST_TILE - 1) // WIDEST_TILE


@kernel
def multiply_tile(
    linear: LinearRecord,
    expert: int,
    tile: int,
    inputs: Inputs,
    out: Pointer,
    out_stride: int,
    scratch: Pointer,
) -> None:
    """Fills one tile's columns of `out`, in a row for each row of the inputs."""
    matrix = linear.matrix
    first_panel = tile * WIDEST_TILE
    stop_panel = min(first_panel + WIDEST_TILE, matrix.panels)
    multiply(matrix, expert, first_panel, stop_panel, inputs, out, out_stride, scratch)

    if linear.bias:
        bias = at(floats(linear.bias), (expert * matrix.panels + first_panel) * LANES)
        count = (stop_panel - first_panel) * LANES
        add_to_rows(bias, count, at(out, first_panel * LANES), inputs.rows, out_stride)


@kernel
def _slot_inputs(step: Step, record: ExpertsRecord) -> Inputs:
    values = int8s(step.buffers.work + record.arrays.inputs)
    return Inputs(step.tokens * record.per_token, values, record.input_stride)


@kernel
def _slot_results(step: Step, record: ExpertsRecord, slot: int) -> Pointer:
    return at(floats(step.buffers.work + record.arrays.results), slot * record.result_stride)


@kernel
def gather_inputs(step: Step, record: ExpertsRecord, token: int) -> None:
    """Copies the token's prepared input to each of its slots."""
    source = step_inputs(step, token)
    target = _slot_inputs(step, record)
    size = record.gate_up.matrix.input_bytes
    slots = at(int64s(step.buffers.work + record.arrays.slots), token * record.per_token)
    for rank in range(record.per_token):
        target_bytes = row_address(target, slots[rank])
        for i in range(size):
            target_bytes[i] = source.values[i]


@kernel
def _run_length(linear: LinearRecord, tokens: int) -> Any:
    """How many tiles of one group are neighbouring tasks, before the next group has its turn.

    Long runs read memory in order. But a thread claims many tasks at once, and the groups of a prompt differ
    much in size, so there only short runs share the work out evenly.
    """
    tiles = count_tiles(linear)
    return tiles if tokens == 1 else min(tiles, _TILES_IN_A_SHORT_RUN)


@kernel
def count_group_tasks(record: ExpertsRecord, linear: LinearRecord, tokens: int) -> Any:
    run_length = _run_length(linear, tokens)
    runs_in_a_group = (count_tiles(linear) + run_length - 1) // run_length
    return most_groups(record.experts, record.per_token, tokens) * runs_in_a_group * run_length


@inlined
def multiply_group(
    step: Step, record: ExpertsRecord, linear: LinearRecord, task: int, tokens: int, scratch: Pointer
) -> None:
    """A few panels of one expert's matrix, times the inputs of its group."""
    groups = most_groups(record.experts, record.per_token, tokens)
    run_length = _run_length(linear, tokens)
    run = task // run_length
    group = run % groups
    tile = run // groups * run_length + task % run_length

    starts = int64s(step.buffers.work + record.arrays.group_starts)
    inputs = some_rows(_slot_inputs(step, record), starts[group], starts[group + 1])
    if inputs.rows and tile < count_tiles(linear):
        expert = int64s(step.buffers.work + record.arrays.group_experts)[group]
        out = _slot_results(step, record, starts[group])
        multiply_tile(linear, expert, tile, inputs, out, record.result_stride, scratch)


@kernel
def activate_choice(step: Step, record: ExpertsRecord, choice: int, scratch: Pointer) -> None:
    slot = int64s(step.buffers.work + record.arrays.slots)[choice]
    gate = _slot_results(step, record, slot)
    down = record.down.matrix
    activate_row(record.activation, gate, at(gate, record.up_start), down.columns, scratch)
    prepare_row(down, scratch, row_address(_slot_inputs(step, record), slot))


@kernel
def mix_results(step: Step, record: ExpertsRecord, token: int) -> None:
    hidden_size = record.gate_up.matrix.columns
    total = at(floats(step.buffers.results), token * step.buffers.result_stride)
    for i in range(hidden_size):
        total[i] = 0

    for choice in range(token * record.per_token, (token + 1) * record.per_token):
        weight = floats(step.buffers.work + record.arrays.weights)[choice]
        slot = int64s(step.buffers.work + record.arrays.slots)[choice]
        result = _slot_results(step, record, slot)
        for i in range(hidden_size):
            total[i] += weight * result[i]
