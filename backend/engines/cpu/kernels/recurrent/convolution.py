"""The causal convolution that both mixers use, and the two stages of the short convolution."""

from typing import Any

from backend.engines.cpu.kernels.claims import TASKS_PER_THREAD
from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.formats.dispatch import prepare_input
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int64s
from backend.engines.cpu.kernels.records import Step
from backend.engines.cpu.kernels.recurrent.records import ConvolutionRecord, RecurrentRecord
from backend.engines.cpu.kernels.stages import result_of

_FEWEST_CHANNELS = 64  # in a task; LLVM's vector loops take so many in a turn


@kernel
def copy_state_if_marked(step: Step, token: int, start: int, count: int) -> None:
    """Where the length after `token` is to be marked, each task adds its floats to the mark's copy."""
    copy_address = int64s(step.state_copies)[token]
    if copy_address:
        state = at(floats(step.state), start)
        copy = at(floats(copy_address), start)
        for i in range(count):
            copy[i] = state[i]


@kernel
def convolve(
    step: Step, convolution: ConvolutionRecord, token: int, first_channel: int, count: int, values: Pointer
) -> None:
    """Adds a token's `values`, of some channels, to the history, and replaces them with the convolution."""
    history_start = convolution.history_offset + first_channel
    history = at(floats(step.state), history_start)
    position = step.position + token
    newest = at(history, position % convolution.tap_count * convolution.channels)
    for i in range(count):
        newest[i] = values[i]
        values[i] = 0

    for tap in range(convolution.tap_count):
        # The oldest input is in the row that the next token will take.
        inputs = at(history, (position + 1 + tap) % convolution.tap_count * convolution.channels)
        weights = at(floats(convolution.taps), tap * convolution.channels + first_channel)
        for i in range(count):
            values[i] += inputs[i] * weights[i]
        copy_state_if_marked(step, token, history_start + tap * convolution.channels, count)

    if convolution.bias:
        bias = at(floats(convolution.bias), first_channel)
        for i in range(count):
            values[i] += bias[i]


@kernel
def _channels_in_a_task(step: Step, convolution: ConvolutionRecord) -> int:
    if step.tokens == 1:  # too little work to be worth a barrier
        return convolution.channels
    wanted = convolution.channels // (TASKS_PER_THREAD * step.threads.size)
    return _FEWEST_CHANNELS * max(1, wanted // _FEWEST_CHANNELS)


@kernel
def count_channel_tasks(step: Step, convolution: ConvolutionRecord) -> Any:
    size = _channels_in_a_task(step, convolution)
    return (convolution.channels + size - 1) // size


@kernel
def convolve_gated(step: Step, record: RecurrentRecord, task: int) -> None:
    """Replaces the values of some channels with convolution(input gate * values)."""
    size = _channels_in_a_task(step, record.convolution)
    first_channel = task * size
    count = min(size, record.convolution.channels - first_channel)
    for token in range(step.tokens):
        input_gates = at(result_of(step, token), first_channel)
        values = at(input_gates, record.value_start)
        for i in range(count):
            values[i] *= input_gates[i]
        convolve(step, record.convolution, token, first_channel, count, values)


@kernel
def gate_channels(step: Step, record: RecurrentRecord, token: int, scratch: Pointer) -> None:
    result = result_of(step, token)
    outputs = at(result, record.value_start)
    gates = at(result, record.gate_start)
    for i in range(record.feeds.columns):
        scratch[i] = outputs[i] * gates[i]
    prepare_input(step, record.feeds, token, scratch)
