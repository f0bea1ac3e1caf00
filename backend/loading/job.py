"""What each engine's loader is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from backend.engines.protocol import Engine
from backend.loading import placement
from backend.loading.files import ModelFiles
from backend.loading.gpu_plan import MemoryCaps
from backend.progress import Reporter


@dataclass(frozen=True)
class Job:
    files: ModelFiles
    name: str
    config: Any
    device: torch.device  # where tokens go in
    int8: bool
    report: Reporter
    memory_caps: MemoryCaps | None = None  # set if the model is spread over several devices
    notice: str = ""

    def report_tensors(self, done: int, total: int) -> None:
        self.report("load", done, total)

    def default_context(self, cache_format: torch.dtype) -> int:
        """Call it once the weights are in place."""
        gpus = [torch.device("cuda", key) for key in self.memory_caps or () if isinstance(key, int)]
        free = sum(map(placement.free_memory, gpus or [self.device]))
        return placement.default_context(self.config, cache_format.itemsize, free)


@dataclass(frozen=True)
class BuiltEngine:
    engine: Engine
    float_format: torch.dtype
    weight_bytes: int
    context_length: int
    notes: Sequence[str] = ()
