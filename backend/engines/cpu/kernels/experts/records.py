"""The records that describe a layer's experts to their kernels."""

from enum import IntEnum
from typing import NamedTuple

from backend.engines.cpu.kernels.records import ActivationRecord, Address, MatrixRecord, NormRecord


class ExpertWork(IntEnum):
    """The stages, in their order."""

    SCORE = 0
    CHOOSE = 1
    GROUP = 2
    GATHER = 3
    GATE_UP = 4
    ACTIVATE = 5
    DOWN = 6
    MIX = 7


class LinearRecord(NamedTuple):
    matrix: MatrixRecord
    bias: Address


class RouterRecord(NamedTuple):
    norm: NormRecord
    linear: LinearRecord
    uses_sigmoid: int  # in place of softmax
    selection_bias: Address
    normalizes: int
    scale: float
    expert_scales: Address


class Arrays(NamedTuple):
    """Where each array starts in `Buffers.work`, in bytes."""

    logits: int  # float32 [token][rows of the router, in whole panels]
    experts: int  # int64 [choice]
    weights: int  # float32 [choice]
    slots: int  # int64 [choice]
    group_experts: int  # int64 [group]
    group_starts: int  # int64 [group + 1], the first slot of each
    inputs: int  # [slot][input_stride], for gate and up, and later for down
    results: int  # float32 [slot][result_stride], of gate and up, and later of down


class ExpertsRecord(NamedTuple):
    work: int
    experts: int  # how many
    per_token: int
    router: RouterRecord
    gate_up: LinearRecord
    up_start: int  # the column of its result at which the up projection starts
    activation: ActivationRecord
    down: LinearRecord
    arrays: Arrays
    input_stride: int  # in bytes
    result_stride: int  # in floats
