"""Steps an engine through a reply, with guesses of what follows each token."""

from collections import deque
from collections.abc import Sequence
from time import perf_counter

from backend.engines.protocol import (
    DeviceSampler,
    DraftChecker,
    Engine,
    Logits,
    MidStepMarker,
    Penalty,
    StepSharer,
    needs_passing_marks,
)
from backend.generation.speculation.costs import MOST_GUESSES
from backend.generation.speculation.draft_model import DraftGuesser, Occasion
from backend.generation.speculation.lookup import Lookup

# Prompt lookup alone costs too little to be worth timing. A guess is then taken to add this much to a step,
_GUESS_COST = 0.2
_MARK_COST = 0.3  # and on a recurrent state the first adds a copy of the state, and going back to it.


def can_speculate(engine: Engine) -> bool:
    return engine.keeps_marks and isinstance(engine, DraftChecker) and not isinstance(engine, DeviceSampler)


class Speculator:
    def __init__(self, engine: DraftChecker, longest_cache: int, draft: DraftGuesser | None = None) -> None:
        self._engine = engine
        self._longest_cache = longest_cache
        self._marks_guesses = needs_passing_marks(engine)
        self._step_sharer = engine if isinstance(engine, StepSharer) else None
        self._lookup = Lookup(engine.tokens)
        self._draft = draft
        self._checked: deque[tuple[int, Logits]] = deque()  # guesses in the cache, and the logits after each

    def advance(self, token: int, penalties: Sequence[Penalty] = ()) -> Logits:
        """Takes the token that was drawn, and gives the logits after it.

        The `penalties` with which it was drawn stand in for those of the places that are guessed.
        """
        self._lookup.accept(token)
        if self._draft:
            self._draft.accept(token)
        if self._checked and self._checked[0][0] == token:
            _, logits = self._checked.popleft()
            return logits

        lost = self._drop_wrong_guesses()
        return self._check(lost, token, self._guess(lost, token, penalties))

    def follow_cache(self) -> None:
        """Goes on from what the cache holds, after someone else has rewound it or added to it."""
        self._checked.clear()
        self._lookup.follow(self._engine.tokens)
        if self._draft:
            self._draft.drop_guesses()

    @property
    def _sharers(self) -> int:
        """How many replies a step serves. A guess delays them all, and helps only this one."""
        return self._step_sharer.sharers if self._step_sharer else 1

    def _drop_wrong_guesses(self) -> list[int]:
        """Gives the right tokens that had to go with them, from a cache that cannot be cropped."""
        if not self._checked:
            return []
        engine = self._engine
        length = len(engine.tokens) - len(self._checked)
        mark = engine.nearest_mark(length)
        lost = engine.tokens[mark.length : length]
        engine.rewind(mark)
        self._checked.clear()
        return lost

    def _guess(self, lost: list[int], token: int, penalties: Sequence[Penalty]) -> list[int]:
        """From the text if that promises more than the draft model does."""
        engine = self._engine
        room = self._longest_cache - len(engine.tokens) - len(lost) - 1
        if room <= 0 or (lost and not self._can_guess_after(lost)):
            return []
        if self._draft is None or self._sharers > 1:
            costs = [_GUESS_COST * self._sharers] * MOST_GUESSES
            if self._marks_guesses:
                costs[0] += _MARK_COST
            return self._lookup.guess(costs[:room])

        step_costs = self._draft.costs
        costs = step_costs.of_guesses[len(lost) : step_costs.most_guesses][:room]
        if not costs:
            return []
        if guesses := self._lookup.guess(costs, self._draft.rate):
            return guesses
        text = [*engine.tokens, *lost, token]
        return self._draft.guess(Occasion(text, room, costs, len(lost), penalties))

    def _can_guess_after(self, lost: list[int]) -> bool:
        """It takes a mark after those tokens, or a run of wrong guesses would lose more and more of them."""
        engine = self._engine
        is_short_step = len(lost) < MOST_GUESSES < engine.prompt_step
        return self._draft is not None and is_short_step and isinstance(engine, MidStepMarker)

    def _check(self, lost: list[int], token: int, guesses: list[int]) -> Logits:
        """Reads them all in one step, and gives the logits after `token`."""
        engine = self._engine
        started = perf_counter()
        if guesses and self._marks_guesses:
            self._mark_after(lost)
        if lost and not guesses:
            after_token = engine.extend([*lost, token])
        else:
            after_token, *after_guesses = engine.extend_scoring_each([*lost, token, *guesses])[len(lost) :]
            self._checked = deque(zip(guesses, after_guesses, strict=True))

        if self._draft and self._sharers == 1:
            self._draft.costs.note_check(len(lost) + len(guesses), perf_counter() - started)
        return after_token

    def _mark_after(self, lost: list[int]) -> None:
        engine = self._engine
        if lost and isinstance(engine, MidStepMarker):
            engine.mark_in_next_step(len(engine.tokens) + len(lost), passing=True)
        else:
            engine.mark(passing=True)
