"""Whether a model would fit this computer, and the starter models."""

import json
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import resources
from backend.torch_setup import nvidia_report

# Of the memory: the rest is for the desktop. And beside the weights: torch, a cache and a step's work.
_USABLE_SHARE, _FIXED_BYTES, _CACHE_SHARE = 0.85, 0.8e9, 0.06


class Fit(StrEnum):
    AS_IT_IS = "Fits"
    IN_INT8 = "Fits in int8"
    SLOWLY = "Partly on the CPU: slow"
    NOT_AT_ALL = "Too large"


@dataclass(frozen=True)
class Machine:
    memory: int
    gpu_memory: int = 0

    def fit(self, parameters: int) -> Fit:
        """However a file is quantised, each weight takes two bytes once loaded, or one in int8."""
        floats, int8 = (parameters * (size + 2 * _CACHE_SHARE) + _FIXED_BYTES for size in (2, 1))
        room = _USABLE_SHARE * (self.gpu_memory or self.memory)
        if int8 <= room:
            return Fit.AS_IT_IS if floats <= room else Fit.IN_INT8
        return Fit.SLOWLY if int8 <= _USABLE_SHARE * (self.gpu_memory + self.memory) else Fit.NOT_AT_ALL


@cache
def this_machine() -> Machine:
    import psutil

    gpu_memory = 0
    with suppress(ValueError):
        gpu_memory = sum(int(line) << 20 for line in nvidia_report("memory.total").splitlines())
    return Machine(psutil.virtual_memory().total, gpu_memory)


@dataclass(frozen=True)
class Starter:
    name: str
    purpose: str
    parameters: int
    context: int = 0
    licence: str = ""
    needs_gpu: bool = False  # to be quick enough for a chat

    @property
    def download_gb(self) -> float:
        return round(2 * self.parameters / 1e9, 1)


def starter_models() -> list[Starter]:
    """From the quick start to the most preferred."""
    return [Starter(**entry) for entry in json.loads((resources.FOLDER / "starter-models.json").read_bytes())]


def recommended(machine: Machine) -> Starter:
    quick_start, *others = starter_models()
    fitting = (
        starter
        for starter in reversed(others)
        if machine.fit(starter.parameters) in (Fit.AS_IT_IS, Fit.IN_INT8)
        and (machine.gpu_memory or not starter.needs_gpu)
    )
    return next(fitting, quick_start)
