"""What each engine's loader is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from backend.engines.kernels.compiler import ready_marker
from backend.engines.precompile import EntryPoint, start_compiling, wait_for
from backend.engines.protocol import Engine
from backend.models.progress import Reporter


@dataclass(frozen=True)
class Job:
    folder: Path
    name: str
    config: Any
    device: torch.device
    int8: bool
    report: Reporter

    def compile(self, entry_point: EntryPoint, wait: bool) -> None:
        if not ready_marker(entry_point).exists():
            child = start_compiling(entry_point)
            if wait:
                wait_for(child, lambda: self.report("compile"))


@dataclass(frozen=True)
class BuiltEngine:
    engine: Engine
    float_format: torch.dtype
    weight_bytes: int
    cache_number_bytes: int
