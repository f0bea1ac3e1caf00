"""Steps an engine and draws tokens from it, wherever its logits are."""

from collections.abc import Callable, Sequence
from typing import Protocol, cast

from backend.chat.settings import Settings
from backend.engines.protocol import DeviceSampler, DraftChecker, Engine, Logits, Penalty
from backend.generation.sampling import Sampler, apply_penalty
from backend.generation.speculation.draft_model import DraftGuesser, DraftModel
from backend.generation.speculation.speculator import Speculator, can_speculate


class Decoder(Protocol):
    sampler: Sampler

    @property
    def has_logits(self) -> bool:
        """Whether the next draw can take a mask, and be made again under a narrower one."""

    def read(self, tokens: Sequence[int]) -> None:
        """Adds tokens to the cache, which may have been rewound since the last call."""

    def advance(self, token: int) -> None:
        """Adds a token of the reply to the cache."""

    def choose(self, penalties: Sequence[Penalty]) -> int:
        """Draws the next token."""


class HostDecoder:
    """For an engine that hands its logits over."""

    has_logits = True

    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        speculate: bool,
        longest_cache: int,
        draft: DraftModel | None,
    ) -> None:
        """No guess takes the cache beyond `longest_cache` tokens."""
        self.sampler = Sampler(settings, engine)
        self._engine = engine
        self._longest_cache = longest_cache
        self._speculates = speculate and can_speculate(engine)
        self._draft = draft
        self._speculator: Speculator | None = None
        self._penalties: Sequence[Penalty] = ()  # those of the latest draw
        self.logits: Logits  # for the next draw, which changes them

    def read(self, tokens: Sequence[int]) -> None:
        self.logits = self._engine.extend(tokens)
        if self._speculator:
            self._speculator.follow_cache()

    def advance(self, token: int) -> None:
        if not self._speculates:
            self.logits = self._engine.extend([token])
            return
        if self._speculator is None:  # it guesses from the prompt, which only now is all in the cache
            self._speculator = self._start_speculating()
        self.logits = self._speculator.advance(token, self._penalties)

    def choose(self, penalties: Sequence[Penalty]) -> int:
        # A mask is for one place only, so it would mislead the guesses.
        self._penalties = [penalty for penalty in penalties if penalty.allowed is None]
        for penalty in penalties:
            apply_penalty(self.logits, penalty)
        return self.sampler(self.logits)

    def _start_speculating(self) -> Speculator:
        guesser = DraftGuesser(self._draft, self.sampler, len(self.logits)) if self._draft else None
        return Speculator(cast(DraftChecker, self._engine), self._longest_cache, guesser)


class DeviceDecoder:
    """For an engine that keeps its logits, and draws by the sampler's filters and random numbers.

    Such an engine takes no mask. So before each step, `needs_logits` tells whether to fetch them after all.
    """

    def __init__(self, engine: DeviceSampler, settings: Settings, needs_logits: Callable[[], bool]) -> None:
        self.sampler = Sampler(settings)
        self._engine = engine
        self._needs_logits = needs_logits
        self._logits: Logits | None = None

    @property
    def has_logits(self) -> bool:
        return self._logits is not None

    def read(self, tokens: Sequence[int]) -> None:
        self._logits = None
        if self._needs_logits():
            self._logits = self._engine.extend(tokens)
        else:
            self._engine.feed(tokens)

    def advance(self, token: int) -> None:
        self.read([token])

    def choose(self, penalties: Sequence[Penalty]) -> int:
        if self._logits is None:
            return self._engine.sample(penalties, self.sampler.next_draw())
        for penalty in penalties:
            apply_penalty(self._logits, penalty)
        return self.sampler(self._logits)
