"""Steps an engine and draws tokens from it, wherever its logits are."""

from collections.abc import Sequence
from typing import cast

from backend.chat.settings import Settings
from backend.engines.protocol import DeviceSampler, DraftChecker, Engine, Logits, Penalty
from backend.generation.sampling import Sampler, lower
from backend.generation.speculation import Speculator


class HostDecoder:
    def __init__(self, engine: Engine, settings: Settings, speculate: bool) -> None:
        self._engine = engine
        self._sampler = Sampler(settings, engine)
        self._speculate_within = (
            settings.context_length if speculate and isinstance(engine, DraftChecker) else None
        )
        self._speculator: Speculator | None = None
        self._logits: Logits

    def read(self, tokens: Sequence[int]) -> None:
        self._logits = self._engine.extend(tokens)

    def advance(self, token: int) -> None:
        if self._speculate_within and not self._speculator:  # only now does the engine hold the whole prompt
            self._speculator = Speculator(cast(DraftChecker, self._engine), self._speculate_within)
        self._logits = self._speculator.advance(token) if self._speculator else self._engine.extend([token])

    def choose(self, penalties: Sequence[Penalty]) -> int:
        for penalty in penalties:
            lower(self._logits, penalty)
        return self._sampler(self._logits)


class DeviceDecoder:
    def __init__(self, engine: DeviceSampler, settings: Settings) -> None:
        self._engine = engine
        self._sampler = Sampler(settings)

    def read(self, tokens: Sequence[int]) -> None:
        self._engine.feed(tokens)

    def advance(self, token: int) -> None:
        self._engine.feed([token])

    def choose(self, penalties: Sequence[Penalty]) -> int:
        return self._engine.sample(penalties, self._sampler.next_draw())


def decoder_for(engine: Engine, settings: Settings, speculate: bool) -> HostDecoder | DeviceDecoder:
    if isinstance(engine, DeviceSampler):
        return DeviceDecoder(engine, settings)
    return HostDecoder(engine, settings, speculate)
