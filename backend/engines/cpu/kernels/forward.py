"""Runs a whole list of stages in one call, without the GIL.

Every thread walks the same list and claims tasks from a shared counter. A stage ends when its tasks are
done, not when all threads have arrived. So a thread that starts late, or loses its core to the window, holds
nobody up unless it is in the middle of a task.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, prange, types

from backend.engines.cpu.kernels.attention import (
    attend,
    count_attention_tasks,
    merge_attention,
    store_keys_and_values,
)
from backend.engines.cpu.kernels.compiler import c_function, entry_point, inlined, kernel
from backend.engines.cpu.kernels.extension import count_extension_tasks, do_extension_task
from backend.engines.cpu.kernels.pointers import (
    Pointer,
    at,
    atomic_add,
    atomic_load,
    call_address,
    floats,
    pause,
    record_at,
)
from backend.engines.cpu.kernels.records import STAGE, STEP, Address, Stage, Step, Work
from backend.engines.cpu.kernels.stages import (
    activate,
    add_and_normalize,
    add_shared_expert,
    count_product_tasks,
    embed,
    embed_per_layer,
    gate_layer_input,
    multiply_panels,
    set_aside,
)

# Each stage counts the tasks that are claimed and those that are done. The two int64 counters have a cache
# line each, so that threads which wait on one do not slow those which write the other.
_COUNTERS_PER_LINE = 8
COUNTERS_PER_STAGE = 2 * _COUNTERS_PER_LINE
_SPINS_BEFORE_SLEEP = 4_000


@kernel
def _count_tasks(step: Step, stage: Stage, first_token: int) -> Any:
    if stage.work == Work.MULTIPLY.value:
        return count_product_tasks(step, stage.matrix, first_token)
    if stage.work == Work.ATTEND.value:
        return count_attention_tasks(step, stage.attention, first_token)
    if stage.work == Work.STORE_KEYS_AND_VALUES.value:
        return (step.tokens - first_token) * stage.attention.kv_heads
    if stage.work == Work.EXTENSION.value:
        return count_extension_tasks(step, stage.extension, first_token)
    return step.tokens - first_token


@inlined
def _do_task(step: Step, stage: Stage, task: int, first_token: int, scratch: Pointer) -> None:
    token = first_token + task  # for the stages that have a task for each token
    if stage.work == Work.MULTIPLY.value:
        multiply_panels(step, stage, task, first_token, scratch)
    elif stage.work == Work.ADD_AND_NORMALIZE.value:
        add_and_normalize(step, stage, token, scratch)
    elif stage.work == Work.STORE_KEYS_AND_VALUES.value:
        store_keys_and_values(step, stage.attention, task, first_token)
    elif stage.work == Work.ATTEND.value:
        attend(step, stage.attention, task, first_token, scratch)
    elif stage.work == Work.MERGE_ATTENTION.value:
        merge_attention(step, stage, token, scratch)
    elif stage.work == Work.ACTIVATE.value:
        activate(step, stage, token, scratch)
    elif stage.work == Work.EXTENSION.value:
        do_extension_task(step, stage.extension, task, first_token, scratch)
    elif stage.work == Work.SET_ASIDE.value:
        set_aside(step, token)
    elif stage.work == Work.ADD_SHARED_EXPERT.value:
        add_shared_expert(step, stage, token)
    elif stage.work == Work.GATE_LAYER_INPUT.value:
        gate_layer_input(step, stage, token, scratch)
    elif stage.work == Work.EMBED_PER_LAYER.value:
        embed_per_layer(step, stage, token, scratch)
    elif stage.work == Work.EMBED.value:
        embed(step, stage, token, scratch)


@kernel
def _wait_until_done(step: Step, done: Pointer, tasks: int) -> None:
    spins = 0
    while atomic_load(done) < tasks:
        spins += 1
        if spins < _SPINS_BEFORE_SLEEP:
            pause()
        else:  # the thread that we wait for has probably lost its core, so offer it this one
            call_address(step.threads.sleep, (np.int32(step.threads.sleep_argument),))


@inlined
def _run_stage(step: Step, stage: Stage, counters: Pointer, scratch: Pointer) -> None:
    first_token = step.tokens - step.scored if stage.only_scored else 0
    tasks = _count_tasks(step, stage, first_token)
    claimed = counters
    done = at(counters, _COUNTERS_PER_LINE)
    while atomic_load(claimed) < tasks:
        # Long runs at first, so that memory is read in order; short ones last, to finish together.
        share = max(1, (tasks - atomic_load(claimed)) // (2 * step.threads.size))
        first = atomic_add(claimed, share)
        stop = min(first + share, tasks)
        for task in range(first, stop):
            _do_task(step, stage, task, first_token, scratch)
        atomic_add(done, max(0, stop - first))  # another thread may have claimed the last task meanwhile
    _wait_until_done(step, done, tasks)


def _run_stages(step: Step, first_stage: Stage, stage_count: int, counters: Pointer, thread: int) -> None:
    scratch = at(floats(step.buffers.scratch), thread * step.buffers.scratch_stride)
    for index in range(stage_count):
        _run_stage(step, record_at(first_stage, index), at(counters, index * COUNTERS_PER_STAGE), scratch)


@cache
def _compiled_run_stages() -> Any:
    """It is called by address. Linked into the parallel loop, all kernels would be optimised thrice more."""
    counters = types.CPointer(types.int64)
    signature = types.void(from_dtype(STEP), from_dtype(STAGE), types.intp, counters, types.intp)
    return c_function("forward", _run_stages, signature)


@entry_point(parallel=True)
def _on_each_thread(run_stages: Address, steps: Any, stages: Any, counters: Any, threads: int) -> None:
    for unsigned_thread in prange(threads):
        thread = np.intp(unsigned_thread)
        call_address(run_stages, (steps[0], stages[0], len(stages), at(counters, 0), thread))


def forward(steps: Any, stages: Any, counters: Any, threads: int) -> None:
    """`steps` is an array of one `Step`, `stages` an array of `Stage`s, and `counters` must be zero."""
    _on_each_thread(_compiled_run_stages().address, steps, stages, counters, threads)
