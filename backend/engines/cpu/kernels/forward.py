"""A whole forward pass in one call, without the GIL.

Every thread walks the same list of stages and claims tasks from a shared counter. A stage ends
when its tasks are done, not when all threads have arrived, so a thread that starts late or loses
its core to the window holds nobody up unless it is in the middle of a task.
"""

from typing import Any

import numpy as np
from numba import prange

from backend.engines.cpu.kernels.attention import (
    attend,
    attention_tasks,
    merge_attention,
    store_keys_and_values,
)
from backend.engines.cpu.kernels.compiler import entry_point, kernel
from backend.engines.cpu.kernels.pointers import at, atomic_add, atomic_load, call_address, floats, pause
from backend.engines.cpu.kernels.records import Work
from backend.engines.cpu.kernels.stages import (
    activate,
    add_and_normalize,
    embed,
    hand_to_product,
    multiply_panels,
)
from backend.engines.cpu.kernels.tile import WIDEST_TILE

# Counters for each stage: tasks claimed, and a cache line further on, tasks done.
COUNTERS = 16
_SPINS_BEFORE_SLEEP = 4_000


@kernel
def _count_tasks(state: Any, stage: Any, first_token: int) -> Any:
    if stage.work == Work.MULTIPLY.value:
        return (stage.panels + WIDEST_TILE - 1) // WIDEST_TILE
    if stage.work == Work.ATTEND.value:
        return attention_tasks(state)
    if stage.work == Work.STORE_KEYS_AND_VALUES.value:
        return state.tokens * state.key_heads
    return state.tokens - first_token


@kernel
def _do_task(state: Any, stage: Any, task: int, first_token: int, scratch: Any) -> None:
    token = first_token + task
    if stage.work == Work.MULTIPLY.value:
        panel = task * WIDEST_TILE
        multiply_panels(state, stage, first_token, panel, min(WIDEST_TILE, stage.panels - panel))
    elif stage.work == Work.ADD_AND_NORMALIZE.value:
        add_and_normalize(state, stage, token, scratch)
    elif stage.work == Work.STORE_KEYS_AND_VALUES.value:
        store_keys_and_values(state, stage, task)
    elif stage.work == Work.ATTEND.value:
        attend(state, stage, task, scratch)
    elif stage.work == Work.MERGE_ATTENTION.value:
        merge_attention(state, token, scratch)
        hand_to_product(state, stage, token, scratch, state.heads * state.head_size)
    elif stage.work == Work.ACTIVATE.value:
        activate(state, stage, token, scratch)
    else:
        embed(state, stage, token, scratch)


@kernel
def _run_stage(state: Any, stage: Any, claimed: Any, scratch: Any) -> None:
    first_token = state.tokens - state.scored if stage.only_scored else 0
    tasks = _count_tasks(state, stage, first_token)
    done = at(claimed, COUNTERS // 2)
    while atomic_load(claimed) < tasks:
        # Long runs at first, so that memory is read in order; short ones last, to finish together.
        share = max(1, (tasks - atomic_load(claimed)) // (2 * state.threads))
        first = atomic_add(claimed, share)
        stop = min(first + share, tasks)
        for task in range(first, stop):
            _do_task(state, stage, task, first_token, scratch)
        atomic_add(done, max(0, stop - first))
    spins = 0
    while atomic_load(done) < tasks:
        spins += 1
        if spins < _SPINS_BEFORE_SLEEP:
            pause()
        else:  # the thread that we wait for has probably lost its core, so offer it this one
            call_address(state.sleep, state.sleep_argument)


@kernel
def _run_stages(passes: Any, stages: Any, counters: Any, thread: int) -> None:
    state = passes[0]
    scratch = at(floats(state.scratch), thread * state.scratch_stride)
    for index in range(len(stages)):
        _run_stage(state, stages[index], at(counters, index * COUNTERS), scratch)


@entry_point(parallel=True)
def forward(passes: Any, stages: Any, counters: Any, threads: int) -> None:
    """`passes` holds one PASS record, `stages` the STAGE records, and `counters` must be zero."""
    for thread in prange(threads):
        _run_stages(passes, stages, counters, np.intp(thread))
