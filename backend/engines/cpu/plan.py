"""How an operation whose kernels are an extension is handed to the program."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from backend.engines.cpu.kernels.extension import Extension
from backend.engines.cpu.record_maker import RecordMaker


@dataclass(frozen=True)
class PlanContext:
    records: RecordMaker
    most_tokens: int  # in a step
    threads: int
    state_offset: int  # the float of `Step.state` at which this operation's state starts


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The stages of one operation, and the memory that they need."""

    kernels: Extension
    records: Sequence[tuple[Any, ...]]  # one for each stage
    work_floats: int = 0  # of `Buffers.work`, which is neither kept nor zeroed between operations
    scratch_floats: int = 0  # for each thread
    state_floats: int = 0  # start as zeros, last from step to step, and are marked and rewound
