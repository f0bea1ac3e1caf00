"""Turns the sums of a token's heads into the input of the next product."""

from backend.engines.cpu.kernels.activation import sigmoid
from backend.engines.cpu.kernels.attention.softmax import (
    LOG2_OF_E,
    partial_sum_size,
    peak_start,
    total_start,
    total_weight,
)
from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.formats.dispatch import prepare_input
from backend.engines.cpu.kernels.pointers import Pointer, at, floats
from backend.engines.cpu.kernels.records import Stage, Step
from backend.engines.cpu.kernels.stages import result_of
from backend.engines.cpu.kernels.vectors import exp, f32


@kernel
def merge_attention(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    attention = stage.attention
    group = attention.heads // attention.kv_heads
    head_size = attention.head_size

    for head in range(attention.heads):
        kv_head, member = divmod(head, group)
        row = (kv_head * step.tokens + token) * group + member
        sums = at(floats(step.buffers.partial_sums), row * partial_sum_size(head_size))
        total = total_weight(at(sums, total_start(head_size)))
        if attention.sinks:  # a sink is one more score, whose value is zero
            total += exp(floats(attention.sinks)[head] - sums[peak_start(head_size)] / f32(LOG2_OF_E))
        merged = at(scratch, head * head_size)
        for i in range(head_size):
            merged[i] = sums[i] / total

    if attention.gate_start:
        gates = at(result_of(step, token), attention.gate_start)
        for i in range(attention.heads * head_size):
            scratch[i] *= sigmoid(gates[i])
    prepare_input(step, stage.matrix, token, scratch)
