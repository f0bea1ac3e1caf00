"""Whether a model would fit this computer, and the starter models."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any

import resources
from backend.catalog.judgement.outlook import Outlook
from backend.refusal import CannotRunError
from backend.torch_setup import nvidia_report

_DESKTOP_SHARE = 0.15  # of the memory, left to the desktop and other programs
_LOADERS_SHARE = 0.9  # of the free memory, the most that the loader gives to weights
_FIXED_BYTES = 0.8e9  # for torch and the work of a step
_CACHE_BYTES_PER_WEIGHT = 0.12


class Fit(StrEnum):
    AS_IT_IS = "Fits"
    IN_INT8 = "Fits in int8"
    SLOWLY = "Partly on the CPU: slow"
    NEEDS_ROOM = "Needs more free memory"
    NOT_AT_ALL = "Too large"


@dataclass(frozen=True)
class Machine:
    memory: int
    gpu_memory: int = 0
    taken: int = 0  # of `memory`, by other programs
    has_unmeasured_gpu: bool = False

    def fit(self, parameters: int, shrinks_in_int8: bool = True) -> Fit:
        outlook = Outlook(parameters, shrinks_in_int8)
        if outlook.least_bytes > self._most_for_weights:
            return Fit.NOT_AT_ALL
        cpu_room = min((1 - _DESKTOP_SHARE) * self.memory, _LOADERS_SHARE * (self.memory - self.taken))
        gpu_room = (1 - _DESKTOP_SHARE) * self.gpu_memory
        beside_weights = _FIXED_BYTES + _CACHE_BYTES_PER_WEIGHT * parameters
        room = (gpu_room or cpu_room) - beside_weights
        if outlook.float_bytes <= room:
            return Fit.AS_IT_IS
        if outlook.least_bytes <= room:
            return Fit.IN_INT8
        if outlook.least_bytes <= gpu_room + cpu_room - beside_weights:
            return Fit.SLOWLY
        return Fit.NEEDS_ROOM

    def check_room(self, outlook: Outlook, name: str) -> None:
        """Refuses what the loader would refuse even with all of the memory free."""
        if outlook.least_bytes <= self._most_for_weights or self.has_unmeasured_gpu:
            return
        in_int8 = "even in int8" if outlook.shrinks_in_int8 else "which int8 does not lessen"
        raise CannotRunError(
            Fit.NOT_AT_ALL,
            f"{name} needs {outlook.least_bytes / 1e9:.1f} GB of memory, {in_int8}, and this computer can "
            f"give it at most {self._most_for_weights / 1e9:.1f} GB; choose a smaller model or a server.",
        )

    @property
    def _most_for_weights(self) -> float:
        return _LOADERS_SHARE * (self.memory + self.gpu_memory)


def this_machine() -> Machine:
    import psutil

    memory = psutil.virtual_memory()
    # What we hold is mostly a model, which is dropped before the next is read. Mapped files count as free.
    usage = psutil.Process().memory_info()
    ours = usage.rss - getattr(usage, "shared", 0)
    taken = max(0, memory.total - memory.available - ours)
    build = _torch_build()
    gpu_memory = 0 if build == "cpu" else _nvidia_memory()
    return Machine(memory.total, gpu_memory, taken, has_unmeasured_gpu=build.startswith("rocm"))


@cache
def _torch_build() -> str:
    """Such as "cpu", "cu130" or "rocm7.0". The builds on PyPI have no name."""
    from importlib.metadata import version

    return version("torch").partition("+")[2]


@cache
def _nvidia_memory() -> int:
    with suppress(ValueError):
        return sum(int(line) << 20 for line in nvidia_report("memory.total").splitlines())
    return 0


@dataclass(frozen=True)
class Starter:
    name: str
    purpose: str
    parameters: int
    context: int = 0
    licence: str = ""
    needs_gpu: bool = False  # to be quick enough for a chat
    sampling: dict[str, Any] = field(default_factory=dict)  # from its card, where its files give none

    @property
    def download_gb(self) -> float:
        return round(2 * self.parameters / 1e9, 1)


def starter_models() -> list[Starter]:
    """From the quick start to the most preferred."""
    return [Starter(**entry) for entry in json.loads((resources.FOLDER / "starter-models.json").read_bytes())]


def recommended(machine: Machine, starters: Sequence[Starter] = ()) -> Starter:
    """The most preferred one that fits, or else the smallest."""
    starters = starters or starter_models()
    for starter in reversed(starters):
        fits = machine.fit(starter.parameters) in (Fit.AS_IT_IS, Fit.IN_INT8)
        if fits and (machine.gpu_memory or not starter.needs_gpu):
            return starter
    return starters[0]
