"""Steps an engine and draws tokens from it, wherever its logits are."""

from collections.abc import Sequence
from typing import Protocol, cast

from backend.chat.settings import Settings
from backend.engines.protocol import DeviceSampler, DraftChecker, Engine, Logits, Penalty
from backend.generation.sampling import Sampler, apply_penalty
from backend.generation.speculation import Speculator


class Decoder(Protocol):
    sampler: Sampler

    def read(self, tokens: Sequence[int]) -> None:
        """Adds a part of the prompt to the cache."""

    def advance(self, token: int) -> None:
        """Adds a token of the reply to the cache."""

    def choose(self, penalties: Sequence[Penalty]) -> int:
        """Draws the next token."""


class HostDecoder:
    """For an engine that hands its logits over."""

    def __init__(self, engine: Engine, settings: Settings, speculate: bool, longest_cache: int) -> None:
        self.sampler = Sampler(settings, engine)
        self._engine = engine
        self._longest_cache = longest_cache
        self._speculates = speculate and engine.keeps_marks and isinstance(engine, DraftChecker)
        self._speculator: Speculator | None = None
        self._logits: Logits

    def read(self, tokens: Sequence[int]) -> None:
        self._logits = self._engine.extend(tokens)

    def advance(self, token: int) -> None:
        if not self._speculates:
            self._logits = self._engine.extend([token])
            return
        if self._speculator is None:  # it guesses from the prompt, which only now is all in the cache
            self._speculator = Speculator(cast(DraftChecker, self._engine), self._longest_cache)
        self._logits = self._speculator.advance(token)

    def choose(self, penalties: Sequence[Penalty]) -> int:
        for penalty in penalties:
            apply_penalty(self._logits, penalty)
        return self.sampler(self._logits)


class DeviceDecoder:
    """For an engine that keeps its logits, and draws by the sampler's filters and random numbers."""

    def __init__(self, engine: DeviceSampler, settings: Settings) -> None:
        self.sampler = Sampler(settings)
        self._engine = engine

    def read(self, tokens: Sequence[int]) -> None:
        self._engine.feed(tokens)

    def advance(self, token: int) -> None:
        self._engine.feed([token])

    def choose(self, penalties: Sequence[Penalty]) -> int:
        return self._engine.sample(penalties, self.sampler.next_draw())


def decoder_for(engine: Engine, settings: Settings, speculate: bool, longest_cache: int) -> Decoder:
    """No guess takes the cache beyond `longest_cache` tokens."""
    if isinstance(engine, DeviceSampler):
        return DeviceDecoder(engine, settings)
    return HostDecoder(engine, settings, speculate, longest_cache)
