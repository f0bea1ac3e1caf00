"""The records through which Python describes a forward pass to the kernels.

Each is a named tuple in Python, and a C struct with the same fields in a kernel. Arrays appear as addresses,
so a call has the same few arguments however large the model is. The engine keeps the arrays alive.
"""

from enum import IntEnum
from typing import Any, NamedTuple, get_type_hints

import numpy as np

Address = int  # 0 for none


class Work(IntEnum):
    """The kernel that a stage runs."""

    EMBED = 0
    ADD_AND_NORMALIZE = 1
    MULTIPLY = 2
    STORE_KEYS_AND_VALUES = 3
    ATTEND = 4
    MERGE_ATTENTION = 5
    ACTIVATE = 6
    SET_ASIDE = 7
    ADD_SHARED_EXPERT = 8
    EMBED_PER_LAYER = 9
    GATE_LAYER_INPUT = 10
    EXTENSION = 11


class Activation(IntEnum):
    SILU = 0
    GELU_TANH = 1
    CLAMPED = 2


class ActivationRecord(NamedTuple):
    kind: int = 0
    slope: float = 0  # these two are for CLAMPED
    limit: float = 0


class FormatRecord(NamedTuple):
    """See `formats.format_kernels`."""

    read_row: Address
    prepare_input: Address
    multiply: Address


class SectionRecord(NamedTuple):
    """The panels of a matrix, or of each of its experts, that are in one format."""

    format: FormatRecord
    stored_columns: int  # with the format's padding
    first_panel: int
    stop_panel: int
    panel_bytes: int
    weights_start: int  # in the bytes of the matrix, or of an expert
    input_start: int  # in the bytes of a row of inputs


class MatrixRecord(NamedTuple):
    weights: Address = 0
    panels: int = 0  # of one expert, if it has experts
    expert_bytes: int = 0
    columns: int = 0
    stored_columns: int = 0  # the most of any section
    input_bytes: int = 0  # of a row of inputs, prepared for all sections
    sections: Address = 0
    section_count: int = 0


class NormRecord(NamedTuple):
    weights: Address = 0
    epsilon: float = 0


class AttentionRecord(NamedTuple):
    heads: int = 0
    kv_heads: int = 0
    head_size: int = 0
    window: int = 0  # 0 for full attention
    scale: float = 0
    score_cap: float = 0  # 0 for none
    page_table: int = 0  # which of `Step.page_tables` lists this layer's pages
    cache_offset: int = 0  # where this layer's bytes start in each of them
    key_start: int = 0  # the column of the result at which the keys start, after the queries; 0 for none
    value_start: int = 0
    gate_start: int = 0  # 0 without output gates
    rope_start: int = 0  # where this layer's pairs start in a row of `Step.rope_table`
    rope_pairs: int = 0  # how many pairs of dimensions are rotated; 0 without RoPE
    query_norm: NormRecord = NormRecord()
    key_norm: NormRecord = NormRecord()
    value_norm: NormRecord = NormRecord()
    growth_rate: float = 0  # of the queries
    growth_period: int = 0  # 0 if they do not grow
    sinks: Address = 0


class LayerInputsRecord(NamedTuple):
    size: int = 0  # of one layer's input
    layers: int = 0
    projection_scale: float = 1
    table_scale: float = 1


class ExtensionRecord(NamedTuple):
    """See `extension`."""

    count_tasks: Address = 0
    do_task: Address = 0
    record: Address = 0  # of the extension's own kind


class Stage(NamedTuple):
    """One stage of the pass. Its tasks can run in any order, once the stage before it is done."""

    work: int
    only_scored: int = False  # it is needed only for the tokens whose logits are wanted
    uses_cache: int = False  # so each sequence of a step has tasks of its own
    # The embeddings and MULTIPLY read this matrix. The stages before a product prepare their result for it.
    matrix: MatrixRecord = MatrixRecord()

    # MULTIPLY
    bias: Address = 0
    writes_logits: int = False

    # ACTIVATE and GATE_LAYER_INPUT
    activation: ActivationRecord = ActivationRecord()

    # ACTIVATE
    up_start: int = 0  # the column of the result at which the up projection starts, after the gate
    output_gate_at: int = 0  # the column of the output gate; 0 for none

    # EMBED, EMBED_PER_LAYER and ADD_AND_NORMALIZE
    scale: float = 1  # of what goes into the residual stream, or into the layers' inputs

    # ADD_AND_NORMALIZE
    adds_result: int = False
    stream_scale: Address = 0
    picture_depth: int = 0  # of the embeddings that a picture's tokens add; 0 for none

    # ADD_AND_NORMALIZE and ADD_SHARED_EXPERT
    result_norm: NormRecord = NormRecord()

    # Of the residual stream in ADD_AND_NORMALIZE, of what was set aside in ADD_SHARED_EXPERT, and of each
    # layer's part of the result in EMBED_PER_LAYER
    norm: NormRecord = NormRecord()

    # EMBED_PER_LAYER and GATE_LAYER_INPUT
    layer_inputs: LayerInputsRecord = LayerInputsRecord()

    # GATE_LAYER_INPUT
    layer: int = 0

    # EXTENSION
    extension: ExtensionRecord = ExtensionRecord()

    # STORE_KEYS_AND_VALUES, ATTEND and MERGE_ATTENTION
    attention: AttentionRecord = AttentionRecord()


class Buffers(NamedTuple):
    """The working memory. It is float32 unless said otherwise, and a stride counts elements, not bytes."""

    hidden_size: int
    residual: Address  # [token][hidden_size]
    set_aside: Address  # [token][hidden_size]
    layer_inputs: Address  # [token][layer][size of a layer's input]
    inputs: Address  # bytes [token][input_stride], for the next product, in the form that its formats want
    input_stride: int
    results: Address  # [token][result_stride], of the last product
    result_stride: int
    partial_sums: Address  # see `attention`
    runs_done: Address  # int64 [batch], for attention; zero between its stages
    work: Address  # an extension's own, from an operation's first stage to its last
    scratch: Address  # [thread][scratch_stride]
    scratch_stride: int


class Threads(NamedTuple):
    size: int  # how many run the pass
    sleep: Address  # a C function of one int, which gives up the core for a moment
    sleep_argument: int
    task_log: Address = 0  # for benchmarks; see `forward._log_task`


class Step(NamedTuple):
    """One call: some tokens that go through all the stages together.

    If they belong to several sequences, a `Step` for each follows this one in its array. Those have the
    caches and the positions, and their buffers start at their own first token.
    """

    tokens: int  # how many
    scored: int  # how many of them get logits, from the end
    position: int  # of the first one, which is the length of the cache so far
    token_ids: Address  # int64 [token]
    page_tables: Address  # int64 [table], the address of each. A table holds the address of each page.
    state: Address  # of all recurrent layers
    state_copies: Address  # int64 [token], the address to which the state after that token is copied, or 0
    rope_table: Address  # [token][cosines, sines][rope_table_pairs]
    rope_table_pairs: int
    logits: Address  # [scored token][rows of the head, in whole panels]
    buffers: Buffers
    threads: Threads
    sequences: int = 0  # how many such steps follow
    # int64 [token], the address of a picture's [depth][hidden_size] embeddings, or 0. It is 0 if all are.
    picture_embeddings: Address = 0
    picture_depths: int = 0
    # Whether each token sees all tokens of the step, in layers with a window and in those without
    looks_ahead_in_window: int = False
    looks_ahead_in_full: int = False


def struct_of(kind: Any) -> np.dtype[Any]:
    if kind is int:
        return np.dtype(np.int64)
    if kind is float:
        return np.dtype(np.float32)
    fields = [(name, struct_of(field_kind)) for name, field_kind in get_type_hints(kind).items()]
    return np.dtype(fields, align=True)


SECTION = struct_of(SectionRecord)
STAGE = struct_of(Stage)
STEP = struct_of(Step)
