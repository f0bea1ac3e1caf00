"""Runs a whole list of stages in one call, without the GIL.

Every thread walks the same list and claims tasks from a shared counter. A stage ends when its tasks are
done, not when all threads have arrived. So a thread that starts late, or loses its core to the window, holds
nobody up unless it has claimed a task.

The thread that finishes a stage *leads*: it opens the next one to the others. If that has only one task, as a
norm has for one token, it does the task itself, and the others go on waiting. That saves a barrier.

A step may hold the tokens of several sequences. A product takes them all at once, which is what saves time.
A stage that uses a cache has the tasks of the first sequence, then those of the second, and so on.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, prange, types

from backend.engines.cpu.kernels.attention.attend import attend, count_attention_tasks
from backend.engines.cpu.kernels.attention.merge import merge_attention
from backend.engines.cpu.kernels.attention.store import count_store_tasks, store_keys_and_values
from backend.engines.cpu.kernels.claims import claimed_tasks
from backend.engines.cpu.kernels.compiler import c_function, entry_point, inlined, kernel
from backend.engines.cpu.kernels.extension import count_extension_tasks, do_extension_task
from backend.engines.cpu.kernels.pointers import (
    Pointer,
    at,
    atomic_add,
    atomic_load,
    call_address,
    clock_ticks,
    floats,
    int64s,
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

# A stage's int64 counters, by their place. Threads wait on a cache line apart, so as not to slow the others.
_CLAIMS = 0
_TASKS_DONE = 1
_ARRIVALS = 2  # of threads; only the first stage counts them
_IS_OPEN = 8
COUNTERS_PER_STAGE = 16
_SPINS_BEFORE_SLEEP = 4_000


@kernel
def _first_token(step: Step, stage: Stage) -> Any:
    return step.tokens - step.scored if stage.only_scored else 0


@kernel
def _count_tasks(step: Step, stage: Stage) -> Any:
    first_token = _first_token(step, stage)
    if stage.work == Work.MULTIPLY.value:
        return count_product_tasks(step, stage.matrix, first_token)
    if stage.work == Work.ATTEND.value:
        return count_attention_tasks(step, stage.attention, first_token)
    if stage.work == Work.STORE_KEYS_AND_VALUES.value:
        return count_store_tasks(step, stage.attention)
    if stage.work == Work.EXTENSION.value:
        return count_extension_tasks(step, stage.extension, first_token)
    return step.tokens - first_token


@kernel
def _goes_by_sequence(step: Step, stage: Stage) -> Any:
    return stage.uses_cache != 0 and step.sequences != 0


@kernel
def _count_all_tasks(step: Step, stage: Stage) -> Any:
    if not _goes_by_sequence(step, stage):
        return _count_tasks(step, stage)
    tasks = 0
    for sequence in range(1, step.sequences + 1):
        tasks += _count_tasks(record_at(step, sequence), stage)
    return tasks


@inlined
def _do_task(step: Step, stage: Stage, task: int, scratch: Pointer) -> None:
    first_token = _first_token(step, stage)
    token = first_token + task  # for the stages that have a task for each token
    if stage.work == Work.MULTIPLY.value:
        multiply_panels(step, stage, task, first_token, scratch)
    elif stage.work == Work.ADD_AND_NORMALIZE.value:
        add_and_normalize(step, stage, token, scratch)
    elif stage.work == Work.STORE_KEYS_AND_VALUES.value:
        store_keys_and_values(step, stage.attention, task, scratch)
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
def _wait_until_open(step: Step, counters: Pointer) -> None:
    spins = 0
    while not atomic_load(at(counters, _IS_OPEN)):
        spins += 1
        if spins < _SPINS_BEFORE_SLEEP:
            pause()
        else:  # the thread that we wait for has probably lost its core, so offer it this one
            call_address(step.threads.sleep, (np.int32(step.threads.sleep_argument),))


@kernel
def _log_task(log: Pointer, stage_index: int, ticks: int) -> None:
    """The log is int64: a count of entries, and then the stage and the duration of each task."""
    entry = at(log, 1 + 2 * atomic_add(log, 1))
    entry[0] = stage_index
    entry[1] = ticks


@inlined
def _share_stage(
    step: Step, stage: Stage, index: int, tasks: int, counters: Pointer, scratch: Pointer
) -> bool:
    """Does tasks until all are claimed, and tells whether this thread was the one that finished the stage."""
    log = step.threads.task_log
    done = 0
    # The step in the array to which the tasks in a range belong. A thread's tasks only ever go up.
    owner = 0
    owners_first = 0
    owners_stop = 0 if _goes_by_sequence(step, stage) else tasks
    while True:
        first, stop = claimed_tasks(atomic_add(at(counters, _CLAIMS), 1), tasks, step.threads.size)
        if first >= stop:
            break
        for task in range(first, stop):
            while task >= owners_stop:
                owner += 1
                owners_first = owners_stop
                owners_stop += _count_tasks(record_at(step, owner), stage)
            started = clock_ticks() if log else 0
            _do_task(record_at(step, owner), stage, task - owners_first, scratch)
            if log:
                _log_task(int64s(log), index, clock_ticks() - started)
        done += stop - first
    return done > 0 and atomic_add(at(counters, _TASKS_DONE), done) + done == tasks


def _run_stages(step: Step, first_stage: Stage, stage_count: int, all_counters: Pointer, thread: int) -> None:
    scratch = at(floats(step.buffers.scratch), thread * step.buffers.scratch_stride)
    leads = stage_count > 0 and atomic_add(at(all_counters, _ARRIVALS), 1) == 0
    for index in range(stage_count):
        stage = record_at(first_stage, index)
        tasks = _count_all_tasks(step, stage)
        if tasks == 0 or (tasks == 1 and not leads):
            continue

        counters = at(all_counters, index * COUNTERS_PER_STAGE)
        if leads:
            atomic_add(at(counters, _IS_OPEN), 1)
        else:
            _wait_until_open(step, counters)
        leads = _share_stage(step, stage, index, tasks, counters, scratch)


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
    """`steps` is an array of `Step`s, `stages` an array of `Stage`s, and `counters` must be zero."""
    _on_each_thread(_compiled_run_stages().address, steps, stages, counters, threads)
