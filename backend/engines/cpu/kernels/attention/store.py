"""Puts a step's keys and values into the cache."""

from typing import Any

from backend.engines.cpu.kernels.attention.batch import BATCH_ROWS, normalize_and_rotate
from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.pages import PAGE, block_address, store
from backend.engines.cpu.kernels.pointers import Pointer, at
from backend.engines.cpu.kernels.records import AttentionRecord, Step
from backend.engines.cpu.kernels.stages import result_of
from backend.engines.cpu.kernels.vectors import rms_norm
from backend.weights.panels import LANES, whole_panels


@kernel
def store_positions(
    step: Step, attention: AttentionRecord, kv_head: int, start: int, stop: int, scratch: Pointer
) -> None:
    """Stores those of the step's tokens whose positions lie in the range."""
    if not attention.key_start:  # a layer that uses another's cache has no keys and values
        return
    head_size = attention.head_size
    for position in range(max(start, step.position), min(stop, step.position + step.tokens)):
        token = position - step.position
        key = at(result_of(step, token), attention.key_start + kv_head * head_size)
        value = at(result_of(step, token), attention.value_start + kv_head * head_size)
        normalize_and_rotate(step, attention, key, attention.key_norm, token)
        if attention.value_norm.weights:
            rms_norm(value, head_size, attention.value_norm)
        block = block_address(step, attention, kv_head, position // PAGE)
        store(block, head_size, position % PAGE, key, value, scratch)


@kernel
def stores_while_attending(step: Step, attention: AttentionRecord) -> bool:
    """With one batch, only one task reads each page. It stores what belongs there, which saves a barrier.

    If no token is scored, the last layer does not attend at all.
    """
    return step.tokens * attention.heads <= BATCH_ROWS * attention.kv_heads and step.scored > 0


@kernel
def count_store_tasks(step: Step, attention: AttentionRecord) -> Any:
    """A task for each key-value head and panel of positions, so that no two write to one cache line."""
    if not attention.key_start or stores_while_attending(step, attention):
        return 0
    return attention.kv_heads * (whole_panels(step.position % LANES + step.tokens) // LANES)


@kernel
def store_keys_and_values(step: Step, attention: AttentionRecord, task: int, scratch: Pointer) -> None:
    panel, kv_head = divmod(task, attention.kv_heads)
    start = (step.position // LANES + panel) * LANES
    store_positions(step, attention, kv_head, start, start + LANES, scratch)
