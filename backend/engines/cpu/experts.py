"""Translates `MixExperts` into its stages, and lays out their working memory."""

from itertools import accumulate

from backend.architectures.architecture import Experts, Linear, Router
from backend.engines.cpu.kernels.experts import KERNELS
from backend.engines.cpu.kernels.experts.records import (
    Arrays,
    ExpertsRecord,
    ExpertWork,
    LinearRecord,
    RouterRecord,
)
from backend.engines.cpu.kernels.experts.routing import routing_scratch_size
from backend.engines.cpu.kernels.formats.inputs import FLOAT_BYTES
from backend.engines.cpu.plan import Plan, PlanContext
from backend.engines.cpu.record_maker import RecordMaker, part_starts
from backend.engines.operations import MixExperts
from backend.weights.panels import LANES, whole_panels

_INT64_BYTES = 8
_CACHE_LINE = 64  # bytes


def plan_experts(operation: MixExperts, context: PlanContext) -> Plan:
    experts = operation.experts
    feed_forward = experts.feed_forward
    records = context.records
    gate_up = _linear(feed_forward.gate_up, records)
    down = _linear(feed_forward.down, records)

    # Each row gets a cache line more, or rows whose length is a power of two would compete for one set.
    input_stride = _whole_lines(max(gate_up.matrix.input_bytes, down.matrix.input_bytes)) + _CACHE_LINE
    result_stride = max(gate_up.matrix.panels, down.matrix.panels) * LANES + _CACHE_LINE // FLOAT_BYTES
    sizes = _array_sizes(experts, context.most_tokens, input_stride, result_stride)
    *starts, work_bytes = accumulate(map(_whole_lines, sizes), initial=0)

    _, up_start = part_starts(feed_forward.gate_up.weight)
    record = ExpertsRecord(
        work=ExpertWork.SCORE,
        experts=experts.count,
        per_token=experts.per_token,
        router=_router(experts.router, records),
        gate_up=gate_up,
        up_start=up_start,
        activation=records.activation(feed_forward),
        down=down,
        arrays=Arrays(*starts),
        input_stride=input_stride,
        result_stride=result_stride,
    )
    return Plan(
        kernels=KERNELS,
        records=[record._replace(work=work) for work in ExpertWork],
        work_floats=work_bytes // FLOAT_BYTES,
        scratch_floats=max(routing_scratch_size(record), down.matrix.stored_columns),
    )


def _linear(linear: Linear, records: RecordMaker) -> LinearRecord:
    return LinearRecord(records.matrix(linear.weight), records.vector(linear.bias))


def _router(router: Router, records: RecordMaker) -> RouterRecord:
    return RouterRecord(
        norm=records.norm(router.norm),
        linear=_linear(router.linear, records),
        uses_sigmoid=router.scoring == "sigmoid",
        selection_bias=records.vector(router.selection_bias),
        normalizes=router.normalizes,
        scale=router.scale,
        expert_scales=records.vector(router.expert_scales),
    )


def _array_sizes(experts: Experts, tokens: int, input_stride: int, result_stride: int) -> Arrays:
    """In bytes. The large ones grow with the experts that a token uses, not with all there are."""
    choices = tokens * experts.per_token
    return Arrays(
        logits=tokens * whole_panels(experts.count) * FLOAT_BYTES,
        experts=choices * _INT64_BYTES,
        weights=choices * FLOAT_BYTES,
        slots=choices * _INT64_BYTES,
        group_experts=experts.count * _INT64_BYTES,
        group_starts=(experts.count + 1) * _INT64_BYTES,
        inputs=choices * input_stride,
        results=choices * result_stride * FLOAT_BYTES,
    )


def _whole_lines(size: int) -> int:
    return size + -size % _CACHE_LINE
