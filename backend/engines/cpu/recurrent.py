"""Plans the stages of the mixers that keep a state. `kernels.recurrent` carries them out."""

from collections.abc import Sequence

from backend.architectures.tensors import Vector
from backend.engines.cpu.kernels.recurrent import KERNELS
from backend.engines.cpu.kernels.recurrent.records import (
    ConvolutionRecord,
    DeltaNetRecord,
    RecurrentRecord,
    RecurrentWork,
)
from backend.engines.cpu.plan import Plan, PlanContext
from backend.engines.cpu.record_maker import part_starts
from backend.engines.operations import ApplyDeltaRule, Convolve
from backend.weights.memory import stored_rows
from backend.weights.panels import whole_panels


def plan_delta_rule(operation: ApplyDeltaRule, context: PlanContext) -> Plan:
    mixer = operation.delta_net
    starts = part_starts(mixer.projection.weight)
    _, key_start, value_start, gate_start, strength_start, time_step_start = starts
    convolution = _convolution_record(mixer.taps, None, context)
    history_floats = convolution.tap_count * convolution.channels
    heads_floats = whole_panels(mixer.value_heads * mixer.value_size * mixer.key_size)

    delta_net = DeltaNetRecord(
        key_heads=mixer.key_heads,
        value_heads=mixer.value_heads,
        key_head_run=mixer.key_head_run,
        key_size=mixer.key_size,
        value_size=mixer.value_size,
        key_start=key_start,
        strength_start=strength_start,
        time_step_start=time_step_start,
        log_decay_rate=context.records.vector(mixer.log_decay_rate),
        time_step_bias=context.records.vector(mixer.time_step_bias),
        norm=context.records.norm(mixer.norm),
        state_offset=context.state_offset + history_floats,
    )
    feeds = context.records.matrix(operation.feeds)
    stages = (RecurrentWork.PREPARE_HEADS, RecurrentWork.APPLY_DELTA_RULE, RecurrentWork.GATE_HEADS)
    records = [
        RecurrentRecord(work, value_start, gate_start, feeds, convolution, delta_net) for work in stages
    ]
    return Plan(kernels=KERNELS, records=records, state_floats=history_floats + heads_floats)


def plan_convolution(operation: Convolve, context: PlanContext) -> Plan:
    mixer = operation.convolution
    _, gate_start, value_start = part_starts(mixer.projection.weight)
    convolution = _convolution_record(mixer.taps, mixer.bias, context)
    feeds = context.records.matrix(operation.feeds)
    stages = (RecurrentWork.CONVOLVE_GATED, RecurrentWork.GATE_CHANNELS)
    records = [RecurrentRecord(work, value_start, gate_start, feeds, convolution) for work in stages]
    return Plan(kernels=KERNELS, records=records, state_floats=convolution.tap_count * convolution.channels)


def _convolution_record(
    taps: Sequence[Vector], bias: Vector | None, context: PlanContext
) -> ConvolutionRecord:
    return ConvolutionRecord(
        taps=context.records.vector(taps[0]),  # the others follow it, as weights stand in the order of use
        tap_count=len(taps),
        channels=stored_rows(taps[0], in_panels=True),
        bias=context.records.vector(bias),
        history_offset=context.state_offset,
    )
