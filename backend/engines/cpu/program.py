"""Translates the operations of a forward pass, one at a time, into the stages that the kernels run."""

from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from backend.architectures.architecture import Architecture, Attention, PerLayerEmbeddings, SharedExpert
from backend.engines.cpu.cache_layout import CacheLayout
from backend.engines.cpu.experts import plan_experts
from backend.engines.cpu.kernels import experts, recurrent
from backend.engines.cpu.kernels.extension import Extension
from backend.engines.cpu.kernels.records import (
    ActivationRecord,
    AttentionRecord,
    ExtensionRecord,
    LayerInputsRecord,
    Stage,
    Work,
)
from backend.engines.cpu.plan import Plan, PlanContext
from backend.engines.cpu.record_maker import ACTIVATIONS, RecordMaker, part_starts
from backend.engines.cpu.recurrent import plan_convolution, plan_delta_rule
from backend.engines.cpu.rope_table import RopeTable
from backend.engines.cpu.weights import CpuWeights
from backend.engines.lowering import lower
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    AddSharedExpert,
    ApplyDeltaRule,
    Attend,
    ComputeLogits,
    Convolve,
    Embed,
    EmbedPerLayer,
    GateLayerInput,
    KeepScoredTokens,
    MixExperts,
    Multiply,
    Operation,
    SetAside,
    StoreKeysAndValues,
)
from backend.weights.panels import whole_panels

# The kinds of operation whose kernels are not part of `forward`.
_EXTENSIONS: dict[type, Extension] = {
    MixExperts: experts.KERNELS,
    ApplyDeltaRule: recurrent.KERNELS,
    Convolve: recurrent.KERNELS,
}
_ATTENTION_WORK = (Work.STORE_KEYS_AND_VALUES, Work.ATTEND, Work.MERGE_ATTENTION)


def extensions_for(architecture: Architecture) -> set[str]:
    """The names of those that the model needs."""
    kinds = {type(operation) for operation in lower(architecture)}
    return {extension.name for kind, extension in _EXTENSIONS.items() if kind in kinds}


class Program:
    """The stages, and what the engine must provide around them."""

    logits: ComputeLogits  # its product is the last stage, and the engine applies its scale and cap
    _layer_inputs: LayerInputsRecord

    def __init__(
        self, operations: Sequence[Operation], weights: CpuWeights, most_tokens: int, threads: int
    ) -> None:
        self._records = RecordMaker(weights)  # it keeps the weights alive, into which the stages point
        self._most_tokens = most_tokens
        self._threads = threads
        attends = [operation for operation in operations if isinstance(operation, Attend)]
        self.rope_table = RopeTable(attend.attention.rope for attend in attends if attend.attention.rope)
        self.cache_layout = CacheLayout(attends)

        self.stages: list[Stage] = []
        self.plans: list[Plan] = []
        self.state_floats = 0
        self._extension_records: list[NDArray[Any]] = []  # the stages point at these too
        self._only_scored = False
        for operation in operations:
            self._translate(operation)

    def _translate(self, operation: Operation) -> None:
        records = self._records
        match operation:
            case Embed(table, scale):
                self._add(Stage(Work.EMBED, matrix=records.matrix(table), scale=scale))
            case AddAndNormalize():
                self._add(self._add_and_normalize(operation))
            case Multiply(linear):
                bias = records.vector(linear.bias)
                self._add(Stage(Work.MULTIPLY, matrix=records.matrix(linear.weight), bias=bias))
            case StoreKeysAndValues(attention, cache_layer):
                record = self._attention(attention, cache_layer)
                self._add(Stage(Work.STORE_KEYS_AND_VALUES, attention=record))
            case KeepScoredTokens():
                self._only_scored = True
            case Attend(attention, cache_layer, feeds):
                record = self._attention(attention, cache_layer)
                self._add(Stage(Work.ATTEND, attention=record))
                self._add(Stage(Work.MERGE_ATTENTION, attention=record, matrix=records.matrix(feeds)))
            case ApplyDeltaRule():
                self._extend(plan_delta_rule(operation, self._context()))
            case Convolve():
                self._extend(plan_convolution(operation, self._context()))
            case Activate():
                self._add(self._activate(operation))
            case MixExperts():
                self._extend(plan_experts(operation, self._context()))
            case SetAside():
                self._add(Stage(Work.SET_ASIDE))
            case AddSharedExpert(shared):
                self._add(self._add_shared_expert(shared))
            case EmbedPerLayer(embeddings):
                stage = self._embed_per_layer(embeddings)
                self._layer_inputs = stage.layer_inputs
                self._add(stage)
            case GateLayerInput():
                self._add(self._gate_layer_input(operation))
            case ComputeLogits(head):
                self._add(Stage(Work.MULTIPLY, matrix=records.matrix(head), writes_logits=True))
                self.logits = operation
            case _:
                assert_never(operation)

    def _add(self, stage: Stage, has_state: bool = False) -> None:
        uses_cache = has_state or stage.work in _ATTENTION_WORK
        self.stages.append(stage._replace(only_scored=self._only_scored, uses_cache=uses_cache))

    def _context(self) -> PlanContext:
        return PlanContext(self._records, self._most_tokens, self._threads, state_offset=self.state_floats)

    def _extend(self, plan: Plan) -> None:
        self.plans.append(plan)
        self.state_floats += whole_panels(plan.state_floats)  # so that each state starts on a cache line
        for record in plan.records:
            struct = np.array([record], plan.kernels.struct)
            self._extension_records.append(struct)
            extension = ExtensionRecord(*plan.kernels.addresses(), record=struct.ctypes.data)
            self._add(Stage(Work.EXTENSION, extension=extension), has_state=plan.state_floats > 0)

    def _add_and_normalize(self, operation: AddAndNormalize) -> Stage:
        records = self._records
        matrix = records.matrix(operation.feeds)
        stage = Stage(Work.ADD_AND_NORMALIZE, matrix=matrix, norm=records.norm(operation.norm))
        update = operation.update
        if update is None:
            return stage
        return stage._replace(
            adds_result=True,
            result_norm=records.norm(update.norm),
            scale=update.scale,
            stream_scale=records.vector(update.stream_scale),
            picture_depth=update.picture_depth,
        )

    def _activate(self, operation: Activate) -> Stage:
        feed_forward = operation.feed_forward
        starts = part_starts(feed_forward.gate_up.weight)
        return Stage(
            Work.ACTIVATE,
            matrix=self._records.matrix(operation.feeds),
            activation=self._records.activation(feed_forward),
            up_start=starts[1],
            output_gate_at=starts[-1] if feed_forward.has_output_gate else 0,
        )

    def _add_shared_expert(self, shared: SharedExpert) -> Stage:
        return Stage(
            Work.ADD_SHARED_EXPERT,
            norm=self._records.norm(shared.output_norm),
            result_norm=self._records.norm(shared.experts_output_norm),
        )

    def _embed_per_layer(self, embeddings: PerLayerEmbeddings) -> Stage:
        layer_inputs = LayerInputsRecord(
            size=embeddings.size,
            layers=embeddings.table.columns // embeddings.size,
            projection_scale=embeddings.projection_scale,
            table_scale=embeddings.table_scale,
        )
        return Stage(
            Work.EMBED_PER_LAYER,
            matrix=self._records.matrix(embeddings.table),
            norm=self._records.norm(embeddings.norm),
            scale=embeddings.scale,
            layer_inputs=layer_inputs,
        )

    def _gate_layer_input(self, operation: GateLayerInput) -> Stage:
        return Stage(
            Work.GATE_LAYER_INPUT,
            matrix=self._records.matrix(operation.feeds),
            activation=ActivationRecord(ACTIVATIONS[operation.activation]),
            layer_inputs=self._layer_inputs,
            layer=operation.layer,
        )

    def _attention(self, attention: Attention, cache_layer: int) -> AttentionRecord:
        records = self._records
        starts = part_starts(attention.qkv.weight)
        has_keys = attention.cache_of is None
        place = self.cache_layout.places[cache_layer]
        rope = attention.rope
        growth = attention.query_growth
        return AttentionRecord(
            heads=attention.heads,
            kv_heads=attention.kv_heads,
            head_size=attention.head_size,
            window=attention.window or 0,
            scale=attention.scale,
            score_cap=attention.score_cap or 0,
            page_table=place.group,
            cache_offset=place.offset,
            key_start=starts[1] if has_keys else 0,
            value_start=starts[2] if has_keys else 0,
            gate_start=starts[-1] if attention.has_output_gate else 0,
            rope_start=self.rope_table.starts[rope] if rope else 0,
            rope_pairs=rope.size // 2 if rope else 0,
            query_norm=records.norm(attention.query_norm),
            key_norm=records.norm(attention.key_norm),
            value_norm=records.norm(attention.value_norm),
            growth_rate=growth.rate if growth else 0,
            growth_period=growth.period if growth else 0,
            sinks=records.vector(attention.sinks),
        )
