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


class Activation(IntEnum):
    SILU = 0
    GELU_TANH = 1


class MatrixRecord(NamedTuple):
    format: int = 0  # see `formats.dispatch`
    weights: Address = 0
    panels: int = 0
    columns: int = 0
    stored_columns: int = 0  # with the format's padding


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
    cache_offset: int = 0  # where this layer's bytes start in each page of the cache
    key_start: int = 0  # the column of the result at which the keys start, after the queries
    value_start: int = 0
    rope_start: int = 0  # where this layer's pairs start in a row of `Step.rope_table`
    rope_pairs: int = 0  # how many pairs of dimensions are rotated; 0 without RoPE
    query_norm: NormRecord = NormRecord()
    key_norm: NormRecord = NormRecord()


class Stage(NamedTuple):
    """One stage of the pass. Its tasks can run in any order, once the stage before it is done."""

    work: int
    only_scored: int = False  # it is needed only for the tokens whose logits are wanted
    # EMBED and MULTIPLY read this matrix. The stages before a product prepare their result for it.
    matrix: MatrixRecord = MatrixRecord()

    # MULTIPLY
    bias: Address = 0
    writes_logits: int = False

    # ACTIVATE
    activation: int = 0
    up_start: int = 0  # the column of the result at which the up projection starts, after the gate

    # EMBED and ADD_AND_NORMALIZE
    scale: float = 1  # of what goes into the residual stream

    # ADD_AND_NORMALIZE
    adds_result: int = False
    result_norm: NormRecord = NormRecord()
    norm: NormRecord = NormRecord()

    # STORE_KEYS_AND_VALUES, ATTEND and MERGE_ATTENTION
    attention: AttentionRecord = AttentionRecord()


class Buffers(NamedTuple):
    """The working memory. It is float32 unless said otherwise, and a stride counts elements, not bytes."""

    residual: Address  # [token][hidden size]
    inputs: Address  # [token][input_stride], for the next product, in the type that its format wants
    input_stride: int
    input_scales: Address  # [token], where the format quantises its inputs
    results: Address  # [token][result_stride], of the last product
    result_stride: int
    queries: Address  # [key-value head][token][query head in the group][head size]
    partial_sums: Address  # see `attention`
    scratch: Address  # [thread][scratch_stride]
    scratch_stride: int


class Threads(NamedTuple):
    size: int  # how many run the pass
    sleep: Address  # a C function of one int, which gives up the core for a moment
    sleep_argument: int


class Step(NamedTuple):
    """One call: some tokens that go through all the stages together."""

    tokens: int  # how many
    scored: int  # how many of them get logits, from the end
    position: int  # of the first one, which is the length of the cache so far
    token_ids: Address  # int64 [token]
    pages: Address  # int64 [page], the address of each page of the cache
    rope_table: Address  # [token][cosines, sines][rope_table_pairs]
    rope_table_pairs: int
    logits: Address  # [scored token][rows of the head, in whole panels]
    buffers: Buffers
    threads: Threads


def _struct_of(kind: Any) -> np.dtype[Any]:
    if kind is int:
        return np.dtype(np.int64)
    if kind is float:
        return np.dtype(np.float32)
    fields = [(name, _struct_of(field_kind)) for name, field_kind in get_type_hints(kind).items()]
    return np.dtype(fields, align=True)


STAGE = _struct_of(Stage)
STEP = _struct_of(Step)
