"""Translates the operations of a forward pass, one at a time, into the stages that the kernels run."""

from collections.abc import Sequence
from itertools import accumulate
from typing import assert_never

from backend.architectures.architecture import Attention, RmsNorm
from backend.architectures.tensors import Matrix, Vector
from backend.engines.cpu.kernels.formats.dispatch import FORMAT_CODES
from backend.engines.cpu.kernels.pages import head_bytes
from backend.engines.cpu.kernels.records import (
    Activation,
    Address,
    AttentionRecord,
    MatrixRecord,
    NormRecord,
    Stage,
    Work,
)
from backend.engines.cpu.rope_table import RopeTable
from backend.engines.cpu.weights import CpuWeights
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    Attend,
    ComputeLogits,
    Embed,
    KeepScoredTokens,
    Multiply,
    Operation,
    StoreKeysAndValues,
)
from backend.weights.memory import stored_rows
from backend.weights.panels import LANES, whole_panels

_ACTIVATIONS = {"silu": Activation.SILU, "gelu_pytorch_tanh": Activation.GELU_TANH}


class Program:
    """The stages, and what the engine must provide around them."""

    logits: ComputeLogits  # its product is the last stage, and the engine applies its scale and cap

    def __init__(self, operations: Sequence[Operation], weights: CpuWeights) -> None:
        self._weights = weights  # the stages point into them
        stores = [operation for operation in operations if isinstance(operation, StoreKeysAndValues)]
        self.rope_table = RopeTable(store.attention.rope for store in stores if store.attention.rope)

        self.page_bytes = 0
        self._cache_offsets: dict[int, int] = {}
        for store in stores:
            self._cache_offsets[store.cache_layer] = self.page_bytes
            self.page_bytes += store.attention.kv_heads * head_bytes(store.attention.head_size)

        self.stages: list[Stage] = []
        self._only_scored = False
        for operation in operations:
            self._translate(operation)

    def _translate(self, operation: Operation) -> None:
        match operation:
            case Embed(table, scale):
                self._add(Stage(Work.EMBED, matrix=self._matrix(table), scale=scale))
            case AddAndNormalize():
                self._add(self._add_and_normalize(operation))
            case Multiply(linear):
                bias = self._address(linear.bias)
                self._add(Stage(Work.MULTIPLY, matrix=self._matrix(linear.weight), bias=bias))
            case StoreKeysAndValues(attention, cache_layer):
                record = self._attention(attention, cache_layer)
                self._add(Stage(Work.STORE_KEYS_AND_VALUES, attention=record))
            case KeepScoredTokens():
                self._only_scored = True
            case Attend(attention, cache_layer, feeds):
                record = self._attention(attention, cache_layer)
                self._add(Stage(Work.ATTEND, attention=record))
                self._add(Stage(Work.MERGE_ATTENTION, attention=record, matrix=self._matrix(feeds)))
            case Activate():
                self._add(self._activate(operation))
            case ComputeLogits(head):
                self._add(Stage(Work.MULTIPLY, matrix=self._matrix(head), writes_logits=True))
                self.logits = operation
            case _:
                assert_never(operation)

    def _add(self, stage: Stage) -> None:
        self.stages.append(stage._replace(only_scored=self._only_scored))

    def _add_and_normalize(self, operation: AddAndNormalize) -> Stage:
        matrix = self._matrix(operation.feeds)
        stage = Stage(Work.ADD_AND_NORMALIZE, matrix=matrix, norm=self._norm(operation.norm))
        update = operation.update
        if update is None:
            return stage
        return stage._replace(adds_result=True, result_norm=self._norm(update.norm), scale=update.scale)

    def _activate(self, operation: Activate) -> Stage:
        _, up_start = _part_starts(operation.feed_forward.gate_up.weight)
        return Stage(
            Work.ACTIVATE,
            matrix=self._matrix(operation.feeds),
            activation=_ACTIVATIONS[operation.feed_forward.activation],
            up_start=up_start,
        )

    def _attention(self, attention: Attention, cache_layer: int) -> AttentionRecord:
        _, key_start, value_start = _part_starts(attention.qkv.weight)
        rope = attention.rope
        return AttentionRecord(
            heads=attention.heads,
            kv_heads=attention.kv_heads,
            head_size=attention.head_size,
            window=attention.window or 0,
            scale=attention.scale,
            score_cap=attention.score_cap or 0,
            cache_offset=self._cache_offsets[cache_layer],
            key_start=key_start,
            value_start=value_start,
            rope_start=self.rope_table.starts[rope] if rope else 0,
            rope_pairs=rope.size // 2 if rope else 0,
            query_norm=self._norm(attention.query_norm),
            key_norm=self._norm(attention.key_norm),
        )

    def _matrix(self, matrix: Matrix) -> MatrixRecord:
        format = self._weights.layout.formats[matrix]
        return MatrixRecord(
            format=FORMAT_CODES[format.name],
            weights=self._weights.address(matrix),
            panels=stored_rows(matrix, in_panels=True) // LANES,
            columns=matrix.columns,
            stored_columns=format.stored_columns(matrix.columns),
        )

    def _norm(self, norm: RmsNorm | None) -> NormRecord:
        return NormRecord(self._weights.address(norm.weight), norm.epsilon) if norm else NormRecord()

    def _address(self, vector: Vector | None) -> Address:
        return self._weights.address(vector) if vector else 0


def _part_starts(matrix: Matrix) -> list[int]:
    """The column of a product's result at which each part of the matrix starts."""
    padded_rows = [whole_panels(part.rows) for part in matrix.parts]
    return list(accumulate(padded_rows[:-1], initial=0))
