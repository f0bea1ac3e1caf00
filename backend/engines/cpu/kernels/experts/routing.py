"""Which experts each token gets, with which weights, and in which slots."""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.activation import sigmoid
from backend.engines.cpu.kernels.compiler import inlined, kernel
from backend.engines.cpu.kernels.experts.products import count_tiles, most_groups, multiply_tile
from backend.engines.cpu.kernels.experts.records import ExpertsRecord, RouterRecord
from backend.engines.cpu.kernels.formats.dispatch import PRODUCT_SCRATCH_BYTES, prepare_row
from backend.engines.cpu.kernels.formats.inputs import FLOAT_BYTES, Inputs, row_address
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int8s, int64s
from backend.engines.cpu.kernels.records import Step
from backend.engines.cpu.kernels.tile import TILE_ROWS
from backend.engines.cpu.kernels.vectors import exp, f32, largest, rms_norm
from backend.weights.panels import LANES

_PRODUCT_SCRATCH = PRODUCT_SCRATCH_BYTES // FLOAT_BYTES


def routing_scratch_size(record: ExpertsRecord) -> int:
    """In floats."""
    matrix = record.router.linear.matrix
    to_score = _PRODUCT_SCRATCH + matrix.stored_columns + TILE_ROWS * matrix.input_bytes // FLOAT_BYTES
    to_choose_or_group = 2 * record.experts  # an int64 for each
    return max(to_score, to_choose_or_group)


@kernel
def _logits(step: Step, record: ExpertsRecord, token: int) -> Pointer:
    return at(
        floats(step.buffers.work + record.arrays.logits), token * record.router.linear.matrix.panels * LANES
    )


@kernel
def count_score_tasks(router: RouterRecord, tokens: int) -> Any:
    strips = (tokens + TILE_ROWS - 1) // TILE_ROWS
    return strips * count_tiles(router.linear)


@inlined
def score_experts(step: Step, record: ExpertsRecord, task: int, first_token: int, scratch: Pointer) -> None:
    """The router's logits for one tile: a few tokens, and a few panels of experts."""
    linear = record.router.linear
    tiles = count_tiles(linear)
    token = first_token + task // tiles * TILE_ROWS
    inputs = _router_inputs(step, record.router, token, at(scratch, _PRODUCT_SCRATCH))
    logits = _logits(step, record, token)
    multiply_tile(linear, np.intp(0), task % tiles, inputs, logits, linear.matrix.panels * LANES, scratch)


@kernel
def _router_inputs(step: Step, router: RouterRecord, first_token: int, scratch: Pointer) -> Inputs:
    """The normalised residual stream of a tile's tokens. They stand in `scratch`, after room for one row."""
    matrix = router.linear.matrix
    rows = min(TILE_ROWS, step.tokens - first_token)
    inputs = Inputs(rows, int8s(at(scratch, matrix.stored_columns)), matrix.input_bytes)
    for row in range(rows):
        residual = at(floats(step.buffers.residual), (first_token + row) * matrix.columns)
        for i in range(matrix.columns):
            scratch[i] = residual[i]
        rms_norm(scratch, matrix.columns, router.norm)
        prepare_row(matrix, scratch, row_address(inputs, row))
    return inputs


@kernel
def choose_experts(step: Step, record: ExpertsRecord, token: int, scratch: Pointer) -> None:
    router = record.router
    scores = _logits(step, record, token)
    if router.uses_sigmoid:
        for expert in range(record.experts):
            scores[expert] = sigmoid(scores[expert])
    else:
        _softmax(scores, record.experts)

    ranking_scores = scores
    if router.selection_bias:
        ranking_scores = scratch
        for expert in range(record.experts):
            ranking_scores[expert] = scores[expert] + floats(router.selection_bias)[expert]

    chosen = at(int64s(step.buffers.work + record.arrays.experts), token * record.per_token)
    weights = at(floats(step.buffers.work + record.arrays.weights), token * record.per_token)
    _find_best(ranking_scores, record.experts, chosen, record.per_token)
    _weigh(router, scores, chosen, record.per_token, weights)


@kernel
def _softmax(values: Pointer, count: int) -> None:
    top = largest(values, count)
    total = f32(0)
    for i in range(count):
        values[i] = exp(values[i] - top)
        total += values[i]
    for i in range(count):
        values[i] /= total


@kernel
def _find_best(scores: Pointer, experts: int, best: Pointer, count: int) -> None:
    """Best first, by insertion. They are different experts whatever the scores, also if some are NaN."""
    for expert in range(experts):
        place = min(expert, count)
        while place and scores[best[place - 1]] < scores[expert]:
            if place < count:
                best[place] = best[place - 1]
            place -= 1
        if place < count:
            best[place] = expert


@kernel
def _weigh(router: RouterRecord, scores: Pointer, chosen: Pointer, count: int, weights: Pointer) -> None:
    total = f32(0)
    for rank in range(count):
        total += scores[chosen[rank]]
    factor = router.scale / total if router.normalizes else router.scale

    for rank in range(count):
        weights[rank] = scores[chosen[rank]] * factor
        if router.expert_scales:
            weights[rank] *= floats(router.expert_scales)[chosen[rank]]


@kernel
def group_choices(step: Step, record: ExpertsRecord, first_token: int, scratch: Pointer) -> None:
    """Gives each choice its slot, by a counting sort."""
    chosen = int64s(step.buffers.work + record.arrays.experts)
    slots = int64s(step.buffers.work + record.arrays.slots)
    choices = range(first_token * record.per_token, step.tokens * record.per_token)

    counts = int64s(scratch)
    for expert in range(record.experts):
        counts[expert] = 0
    for choice in choices:
        counts[chosen[choice]] += 1

    next_slots = _lay_out_groups(step, record, step.tokens - first_token, counts)
    for choice in choices:
        slots[choice] = next_slots[chosen[choice]]
        next_slots[chosen[choice]] += 1


@kernel
def _lay_out_groups(step: Step, record: ExpertsRecord, tokens: int, counts: Pointer) -> Pointer:
    """Makes a group for each expert that has a count, and then empty groups, up to the most there can be.

    It gives each expert's first slot, in the place of `counts`.
    """
    group_experts = int64s(step.buffers.work + record.arrays.group_experts)
    group_starts = int64s(step.buffers.work + record.arrays.group_starts)
    groups = 0
    slot = 0
    for expert in range(record.experts):
        count = counts[expert]
        if count:
            group_experts[groups] = expert
            group_starts[groups] = slot
            counts[expert] = slot
            groups += 1
            slot += count

    for group in range(groups, most_groups(record.experts, record.per_token, tokens) + 1):
        group_starts[group] = slot
    return counts
