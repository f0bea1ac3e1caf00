"""How Python describes a stage of a recurrent mixer to its kernels."""

from enum import IntEnum
from typing import NamedTuple

from backend.engines.cpu.kernels.records import Address, MatrixRecord, NormRecord


class RecurrentWork(IntEnum):
    # Gated DeltaNet
    PREPARE_HEADS = 0
    APPLY_DELTA_RULE = 1
    GATE_HEADS = 2
    # Short convolution
    CONVOLVE_GATED = 3
    GATE_CHANNELS = 4


class ConvolutionRecord(NamedTuple):
    taps: Address  # [tap][channels], the present token's last
    tap_count: int
    channels: int  # with each part padded to whole panels, as in the projection's result
    bias: Address
    history_offset: int  # where in `Step.state` its latest inputs are: [position % tap_count][channels]


class DeltaNetRecord(NamedTuple):
    key_heads: int = 0
    value_heads: int = 0
    key_head_run: int = 0  # see `GatedDeltaNet`
    key_size: int = 0
    value_size: int = 0
    key_start: int = 0  # the column of the result at which the keys start, after the queries
    strength_start: int = 0
    time_step_start: int = 0
    log_decay_rate: Address = 0
    time_step_bias: Address = 0
    norm: NormRecord = NormRecord()
    state_offset: int = 0  # where in `Step.state` the heads are: [value head][value][key]


class RecurrentRecord(NamedTuple):
    work: int
    value_start: int  # the column of the result at which the values start; the outputs take their place
    gate_start: int  # of the output gates
    feeds: MatrixRecord
    convolution: ConvolutionRecord
    delta_net: DeltaNetRecord = DeltaNetRecord()
