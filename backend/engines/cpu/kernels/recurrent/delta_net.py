"""The three stages of gated DeltaNet: prepare the heads, apply the delta rule, and gate the outputs."""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.activation import sigmoid
from backend.engines.cpu.kernels.claims import TASKS_PER_THREAD
from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.formats.dispatch import prepare_input
from backend.engines.cpu.kernels.pointers import Pointer, at, floats
from backend.engines.cpu.kernels.records import Step
from backend.engines.cpu.kernels.recurrent.convolution import convolve, copy_state_if_marked
from backend.engines.cpu.kernels.recurrent.records import DeltaNetRecord, RecurrentRecord
from backend.engines.cpu.kernels.stages import result_of
from backend.engines.cpu.kernels.vectors import f32, rms_norm

_MOST_VALUES_IN_A_TASK = 32  # few enough that their part of the state stays in the first-level cache
_FEWEST_VALUES_IN_A_TASK = 16  # a cache line of outputs
_LENGTH_EPSILON = 1e-6  # is added to the squared length of a query or a key
# A part of the state that gets nothing new would decay into denormal numbers, on which some processors are
# a hundred times slower. So every factor is at least this, and a product of three is still normal.
_TINY = 1e-12


@kernel
def _at_least_tiny(x: Any) -> Any:
    return f32(_TINY) if abs(x) < f32(_TINY) else x


@kernel
def _convolve_head(step: Step, record: RecurrentRecord, token: int, start: int, size: int) -> Pointer:
    head = at(result_of(step, token), start)
    convolve(step, record.convolution, token, start, size, head)
    for i in range(size):
        head[i] *= sigmoid(head[i])  # SiLU
    return head


@kernel
def _prepare_query_or_key(step: Step, record: RecurrentRecord, start: int, length: Any) -> None:
    size = record.delta_net.key_size
    for token in range(step.tokens):
        head = _convolve_head(step, record, token, start, size)
        squares = f32(0)
        for i in range(size):
            squares += head[i] * head[i]
        factor = length / np.sqrt(squares + f32(_LENGTH_EPSILON))
        for i in range(size):
            head[i] = _at_least_tiny(head[i] * factor)


@kernel
def _prepare_value(step: Step, record: RecurrentRecord, head: int) -> None:
    """Also takes the head's strength through the sigmoid, and replaces its time step with the decay."""
    delta_net = record.delta_net
    start = record.value_start + head * delta_net.value_size
    # The error of a decay adds up over all tokens, so these are libm's exact functions.
    decay_rate = np.exp(floats(delta_net.log_decay_rate)[head])
    time_step_bias = floats(delta_net.time_step_bias)[head]
    for token in range(step.tokens):
        _convolve_head(step, record, token, start, delta_net.value_size)
        strengths = at(result_of(step, token), delta_net.strength_start)
        strengths[head] = sigmoid(strengths[head])
        time_steps = at(result_of(step, token), delta_net.time_step_start)
        softplus = np.logaddexp(f32(0), time_steps[head] + time_step_bias)
        time_steps[head] = _at_least_tiny(np.exp(-decay_rate * softplus))


@kernel
def prepare_head(step: Step, record: RecurrentRecord, task: int) -> None:
    """The tasks are the heads of the queries, then those of the keys, and then those of the values."""
    key_heads = record.delta_net.key_heads
    key_size = record.delta_net.key_size
    if task < key_heads:
        _prepare_query_or_key(step, record, task * key_size, f32(1) / np.sqrt(f32(key_size)))
    elif task < 2 * key_heads:
        _prepare_query_or_key(
            step, record, record.delta_net.key_start + (task - key_heads) * key_size, f32(1)
        )
    else:
        _prepare_value(step, record, task - 2 * key_heads)


@kernel
def _divide_values(step: Step, delta_net: DeltaNetRecord) -> Any:
    """The values in a task, and the tasks of a head."""
    values = delta_net.value_heads * delta_net.value_size
    has_enough = values >= _MOST_VALUES_IN_A_TASK * TASKS_PER_THREAD * step.threads.size
    size = _MOST_VALUES_IN_A_TASK if has_enough else _FEWEST_VALUES_IN_A_TASK
    return size, (delta_net.value_size + size - 1) // size


@kernel
def count_state_tasks(step: Step, delta_net: DeltaNetRecord) -> Any:
    _, tasks_of_a_head = _divide_values(step, delta_net)
    return delta_net.value_heads * tasks_of_a_head


@kernel
def apply_delta_rule(step: Step, record: RecurrentRecord, task: int) -> None:
    """Replaces some of a head's values with its outputs. Each value has a row of the state to itself."""
    delta_net = record.delta_net
    key_size = delta_net.key_size
    task_size, tasks_of_a_head = _divide_values(step, delta_net)
    head = task // tasks_of_a_head
    key_head = head // delta_net.key_head_run % delta_net.key_heads
    first_value = task % tasks_of_a_head * task_size
    value_count = min(task_size, delta_net.value_size - first_value)
    first_row = head * delta_net.value_size + first_value
    state_start = delta_net.state_offset + first_row * key_size
    state = at(floats(step.state), state_start)

    for token in range(step.tokens):
        result = result_of(step, token)
        query = at(result, key_head * key_size)
        key = at(query, delta_net.key_start)
        values = at(result, record.value_start + first_row)
        strength = result[delta_net.strength_start + head]
        decay = result[delta_net.time_step_start + head]
        for value in range(value_count):
            row = at(state, value * key_size)
            recalled = f32(0)
            for i in range(key_size):
                recalled += row[i] * key[i]
            correction = _at_least_tiny((values[value] - decay * recalled) * strength)
            output = f32(0)
            for i in range(key_size):
                updated = decay * row[i] + correction * key[i]
                row[i] = updated
                output += updated * query[i]
            values[value] = output
        copy_state_if_marked(step, token, state_start, value_count * key_size)


@kernel
def gate_heads(step: Step, record: RecurrentRecord, token: int, scratch: Pointer) -> None:
    delta_net = record.delta_net
    result = result_of(step, token)
    outputs = at(result, record.value_start)
    gates = at(result, record.gate_start)
    for head in range(delta_net.value_heads):
        rms_norm(at(outputs, head * delta_net.value_size), delta_net.value_size, delta_net.norm)
    for i in range(record.feeds.columns):
        scratch[i] = outputs[i] * gates[i] * sigmoid(gates[i])
    prepare_input(step, record.feeds, token, scratch)
