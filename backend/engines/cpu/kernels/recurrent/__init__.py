"""The mixers that keep a state in place of a cache: gated DeltaNet and the short convolution.

Both work in place, on the rows of their projection's result. A task takes its share of the state through
all the tokens of the step, so that the state stays in the processor's cache. The last stage has a task for
each token, and hands the outputs to the next product.
"""

from typing import Any

from backend.engines.cpu.kernels.extension import Extension
from backend.engines.cpu.kernels.pointers import Pointer
from backend.engines.cpu.kernels.records import Step
from backend.engines.cpu.kernels.recurrent.convolution import (
    convolve_gated,
    count_channel_tasks,
    gate_channels,
)
from backend.engines.cpu.kernels.recurrent.delta_net import (
    apply_delta_rule,
    count_state_tasks,
    gate_heads,
    prepare_head,
)
from backend.engines.cpu.kernels.recurrent.records import RecurrentRecord, RecurrentWork


def _count_tasks(step: Step, record: RecurrentRecord, _first_token: int) -> Any:
    if record.work == RecurrentWork.PREPARE_HEADS.value:
        return 2 * record.delta_net.key_heads + record.delta_net.value_heads
    if record.work == RecurrentWork.APPLY_DELTA_RULE.value:
        return count_state_tasks(step, record.delta_net)
    if record.work == RecurrentWork.CONVOLVE_GATED.value:
        return count_channel_tasks(step, record.convolution)
    return step.tokens


def _do_task(step: Step, record: RecurrentRecord, task: int, _first_token: int, scratch: Pointer) -> None:
    if record.work == RecurrentWork.PREPARE_HEADS.value:
        prepare_head(step, record, task)
    elif record.work == RecurrentWork.APPLY_DELTA_RULE.value:
        apply_delta_rule(step, record, task)
    elif record.work == RecurrentWork.GATE_HEADS.value:
        gate_heads(step, record, task, scratch)
    elif record.work == RecurrentWork.CONVOLVE_GATED.value:
        convolve_gated(step, record, task)
    elif record.work == RecurrentWork.GATE_CHANNELS.value:
        gate_channels(step, record, task, scratch)


KERNELS = Extension(RecurrentRecord, _count_tasks, _do_task)
