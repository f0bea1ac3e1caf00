"""What each engine's loader is given, and what it gives back."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from subprocess import Popen
from typing import Any, TypeVar

import torch

from backend.engines.kernels.compiler import kernel_folder, ready_marker
from backend.engines.precompile import EntryPoint, start_compiling, wait_for
from backend.engines.protocol import Engine
from backend.models.progress import Reporter

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    folder: Path
    name: str
    config: Any
    device: torch.device
    int8: bool
    report: Reporter

    def start_compiling(self, entry_point: EntryPoint) -> Popen[bytes] | None:
        return None if ready_marker(entry_point).exists() else start_compiling(entry_point)

    def once_compiled(self, entry_point: EntryPoint, first_use: Callable[[], T]) -> T:
        wait_for(self.start_compiling(entry_point), lambda: self.report("compile"))
        try:
            return first_use()
        except (UnpicklingError, EOFError):  # the kernel cache is damaged
            shutil.rmtree(kernel_folder(), ignore_errors=True)
            self.report("compile")
            return first_use()


@dataclass(frozen=True)
class BuiltEngine:
    engine: Engine
    float_format: torch.dtype
    weight_bytes: int
    cache_number_bytes: int
