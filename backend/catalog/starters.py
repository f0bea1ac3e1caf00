"""The models that Caesura suggests to someone who has none yet."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import resources
from backend.catalog.fit import Fit, Machine
from backend.chat.settings import Settings

if TYPE_CHECKING:
    from backend.weights.footprint import Footprint

_FILE_BYTES_PER_PARAMETER = 2  # they are published with 16-bit weights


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
    def footprint(self) -> Footprint:
        from backend.weights.footprint import from_parameters  # kept out of the window's start

        return from_parameters(self.parameters)

    @property
    def download_bytes(self) -> int:
        return _FILE_BYTES_PER_PARAMETER * self.parameters

    @property
    def download_gb(self) -> float:
        return round(self.download_bytes / 1e9, 1)


def starter_models() -> list[Starter]:
    """From the quick start to the most preferred."""
    return _starters_in("starter-models.json")


def seeing_starters() -> list[Starter]:
    """Those that take pictures, in the same order."""
    return _starters_in("seeing-models.json")


def _starters_in(file: str) -> list[Starter]:
    entries = json.loads((resources.FOLDER / file).read_bytes())
    return [Starter(**entry) for entry in entries]


def recommended(machine: Machine, starters: Sequence[Starter] = ()) -> Starter:
    """The most preferred one that fits, or else the smallest."""
    starters = starters or starter_models()
    for starter in reversed(starters):
        fits = machine.fit(starter.footprint) in (Fit.AS_IT_IS, Fit.IN_INT8)
        is_quick_enough = machine.gpu_memory or not starter.needs_gpu
        if fits and is_quick_enough:
            return starter
    return starters[0]


def recommended_to_see(machine: Machine | None) -> Starter:
    starters = seeing_starters()
    return recommended(machine, starters) if machine else starters[0]


def with_starter_sampling(defaults: Settings, name: str) -> Settings:
    """Some starters recommend their sampling only in the text of their model card."""
    for starter in starter_models():
        if starter.name.casefold() == name.casefold():
            return replace(defaults, **starter.sampling)
    return defaults
