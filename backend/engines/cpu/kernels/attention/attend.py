"""Takes the batches through the pages that they see.

A task has one batch of one key-value head. A single token has too few batches to keep every thread busy, so
its pages are also divided into *runs*, with a task for each.

Pages are joined as in a knockout tournament: 0 with 1 and 2 with 3, then those two results, and so on. A run
is a power of two long and starts at a multiple of that, so it is a branch of this one tree. That gives a
token's result the same bits whatever the size of its step, and however many threads there are.
"""

from typing import Any

from backend.engines.cpu.kernels.attention.batch import (
    BATCH_ROWS,
    Batch,
    attend_to_page,
    batch_in,
    prepare_queries,
)
from backend.engines.cpu.kernels.attention.softmax import NO_PEAK, join, partial_sum_size, peak_start
from backend.engines.cpu.kernels.attention.store import store_positions, stores_while_attending
from backend.engines.cpu.kernels.claims import TASKS_PER_THREAD
from backend.engines.cpu.kernels.compiler import inlined, kernel, shared
from backend.engines.cpu.kernels.pages import PAGE, block_address
from backend.engines.cpu.kernels.pointers import Pointer, at, atomic_add, floats, int64s
from backend.engines.cpu.kernels.records import AttentionRecord, Step

_ALL_PAGES = 1 << 40
_FEWEST_TASKS = 32  # even for two threads, since a task can be long, and a stage waits for its last


@shared
def _count_batches(attention: AttentionRecord, tokens: int) -> int:
    """Of one key-value head."""
    rows = tokens * (attention.heads // attention.kv_heads)
    return (rows + BATCH_ROWS - 1) // BATCH_ROWS


@shared
def wanted_tasks(threads: int) -> int:
    """A stage with so many batches does not divide their pages."""
    return max(_FEWEST_TASKS, TASKS_PER_THREAD * threads) if threads > 1 else 1


@shared
def _wanted_runs(attention: AttentionRecord, tokens: int, threads: int) -> int:
    batches = attention.kv_heads * _count_batches(attention, tokens)
    return (wanted_tasks(threads) + batches - 1) // batches


def partial_sums_size(attention: AttentionRecord, most_tokens: int, threads: int) -> int:
    """In floats. Short steps have more runs, so the longest need not be the one that takes the most room."""

    def most_runs(tokens: int) -> int:
        wanted = _wanted_runs(attention, tokens, threads)
        return 1 if wanted == 1 else 2 * wanted + 1  # a run may be half as long as wanted, and two are cut

    most_sums = max(most_runs(tokens) * tokens for tokens in range(1, most_tokens + 1))
    return most_sums * attention.heads * partial_sum_size(attention.head_size)


@kernel
def _first_page_seen(attention: AttentionRecord, position: int) -> int:
    return max(0, position + 1 - attention.window) // PAGE if attention.window else 0


@kernel
def _divide_pages(step: Step, attention: AttentionRecord) -> Any:
    """The pages in a run, the number of the first run that the step sees, and how many it sees."""
    first_page = _first_page_seen(attention, step.position)
    last_page = (step.position + step.tokens - 1) // PAGE
    wanted = _wanted_runs(attention, step.tokens, step.threads.size)
    length = _ALL_PAGES if wanted == 1 else 1
    while 2 * length * wanted <= last_page + 1 - first_page:
        length *= 2
    return length, first_page // length, last_page // length + 1 - first_page // length


@kernel
def count_attention_tasks(step: Step, attention: AttentionRecord, first_token: int) -> Any:
    _, _, runs = _divide_pages(step, attention)
    return attention.kv_heads * _count_batches(attention, step.tokens - first_token) * runs


@kernel
def _join_rows(targets: Pointer, additions: Pointer, rows: int, head_size: int) -> None:
    for row in range(rows):
        start = row * partial_sum_size(head_size)
        join(at(targets, start), at(additions, start), peak_start(head_size))


@kernel
def _clear_rows(sums: Pointer, rows: int, head_size: int) -> None:
    for i in range(rows * partial_sum_size(head_size)):
        sums[i] = 0
    for row in range(rows):
        sums[row * partial_sum_size(head_size) + peak_start(head_size)] = NO_PEAK


@inlined
def _attend_to_run(
    step: Step, attention: AttentionRecord, kv_head: int, batch: Batch, start: int, stop: int, sums: Pointer
) -> None:
    """Writes the joined partial sums of those pages from `start` to `stop` that the batch sees."""
    head_size = attention.head_size
    level_size = batch.rows * partial_sum_size(head_size)
    first_page = _first_page_seen(attention, batch.first_position)
    last_page = batch.last_position // PAGE
    pages = range(max(start, first_page), min(stop, last_page + 1))

    depth = 0
    for page in pages:
        block = block_address(step, attention, kv_head, page)
        if page < last_page:
            next_block = block_address(step, attention, kv_head, page + 1)
        else:  # a guess at this thread's next task; a wrong one is only prefetched
            next_block = block_address(step, attention, kv_head + 1, first_page)
        attend_to_page(step, attention, batch, page, block, next_block, at(batch.stack, depth * level_size))

        # Each 1 at the end of the page's number completes a branch. The run's last page completes them all.
        branches = -1 if page + 1 == pages.stop else page
        while depth > 0 and branches & 1:
            depth -= 1
            left = at(batch.stack, depth * level_size)
            _join_rows(left, at(left, level_size), batch.rows, head_size)
            branches >>= 1
        depth += 1

    _clear_rows(sums, batch.rows, head_size)
    if depth > 0:
        _join_rows(sums, batch.stack, batch.rows, head_size)


@kernel
def _join_runs(sums: Pointer, run_stride: int, first_run: int, runs: int, rows: int, head_size: int) -> None:
    """Goes on up the tree. A branch's sums lie in the place of its first run."""
    width = 1
    while width < first_run + runs:
        for left in range(first_run - first_run % (2 * width), first_run + runs - width, 2 * width):
            right = left + width
            if right > first_run:
                targets = at(sums, max(0, left - first_run) * run_stride)
                _join_rows(targets, at(sums, (right - first_run) * run_stride), rows, head_size)
        width *= 2


@inlined
def attend(step: Step, attention: AttentionRecord, task: int, first_token: int, scratch: Pointer) -> None:
    """Takes one batch of one key-value head through one run of pages."""
    group = attention.heads // attention.kv_heads
    run_length, first_run, runs = _divide_pages(step, attention)
    batches = _count_batches(attention, step.tokens - first_token)
    batch_number, run = divmod(task, runs)
    kv_head, batches_from_end = divmod(batch_number, batches)  # the last see the most, so they start first
    first_row = first_token * group + (batches - 1 - batches_from_end) * BATCH_ROWS
    batch = batch_in(scratch, step, attention, first_row)

    start = (first_run + run) * run_length
    stop = start + run_length
    if stores_while_attending(step, attention):
        store_positions(step, attention, kv_head, start * PAGE, stop * PAGE, scratch)
    prepare_queries(step, attention, kv_head, batch)

    sum_size = partial_sum_size(attention.head_size)
    run_stride = step.tokens * attention.heads * sum_size
    sums = at(floats(step.buffers.partial_sums), (kv_head * step.tokens * group + first_row) * sum_size)
    _attend_to_run(step, attention, kv_head, batch, start, stop, at(sums, run * run_stride))

    # The thread that finishes a batch's last run joins them all, while the others go on with other batches.
    runs_done = at(int64s(step.buffers.runs_done), batch_number)
    if runs > 1 and atomic_add(runs_done, 1) == runs - 1:
        runs_done[0] = 0
        _join_runs(sums, run_stride, first_run, runs, batch.rows, attention.head_size)
