"""What guessing and checking cost on this computer, measured as replies are written."""

from collections import deque
from statistics import median
from typing import NamedTuple

MOST_GUESSES = 11  # in one step

# What is assumed before anything is measured. The draft's are for each share of the model's bytes.
_GUESS_COST = 0.1
_DRAFT_STEP_COST = 1.2
_DRAFT_READING_COST = 0.2

_SAMPLES = 15
_RECENT_CHECKS = 5  # few, since steps get slower as a chat grows and whenever another program is busy
_LONGEST_WAIT = 32  # checks with guesses, until a plain one shows again what they add
_LONGEST_DRAFT_STEP = 2  # tokens
_SHORTEST_READING = 16


class _Check(NamedTuple):
    """A step of the model."""

    guesses: int
    seconds: float


class _Estimate:
    """The median of the latest samples, which a moment's stall does not move."""

    def __init__(self, assumed: float) -> None:
        self.value = assumed
        self._samples = deque([assumed], maxlen=_SAMPLES)

    def add(self, sample: float) -> None:
        self._samples.append(sample)
        self.value = max(0, median(self._samples))


class StepCosts:
    """Each is kept in steps, and so stays true while the computer's speed drifts."""

    def __init__(self, draft_share: float) -> None:
        """`draft_share` is the bytes that the draft model reads for a token, over those of the model."""
        self._guesses = [_Estimate(_GUESS_COST) for _ in range(MOST_GUESSES)]
        self._draft_step = _Estimate(_DRAFT_STEP_COST * draft_share)
        self._draft_reading = _Estimate(_DRAFT_READING_COST * draft_share)
        self._recent: deque[_Check] = deque(maxlen=_RECENT_CHECKS)
        self._most_timed = 0  # guesses in one check; they grow by one at a time, so that each gets timed
        self._checks_since_plain = 0
        self._wait_for_plain = 1  # it doubles each time that it has run out

    @property
    def of_guesses(self) -> list[float]:
        """What the first guess adds to a step, the second, and so on. The later ones often add more."""
        return [estimate.value for estimate in self._guesses]

    @property
    def of_draft_step(self) -> float:
        return self._draft_step.value

    def of_draft_reading(self, tokens: int) -> float:
        return tokens * self._draft_reading.value

    @property
    def most_guesses(self) -> int:
        """For the next check. Costs show only between checks of unlike size, so some have to be shorter."""
        if not self._recent or self._checks_since_plain >= self._wait_for_plain:
            return 0
        last = self._recent[-1].guesses
        are_all_alike = [check.guesses for check in self._recent] == [last] * _RECENT_CHECKS
        return last - 1 if last and are_all_alike else min(self._most_timed + 1, MOST_GUESSES)

    def begin_reply(self) -> None:
        self._doubt_next_guess()
        self._recent.clear()

    def note_check(self, guesses: int, seconds: float) -> None:
        check = _Check(guesses, max(seconds, 1e-9))  # a coarse clock may not have moved
        if self._recent and self._recent[-1].guesses != guesses:
            self._compare(*sorted([self._recent[-1], check]))
        self._recent.append(check)
        self._most_timed = max(self._most_timed, guesses)

        if self._checks_since_plain >= self._wait_for_plain:
            self._wait_for_plain = min(2 * self._wait_for_plain, _LONGEST_WAIT)
            self._doubt_next_guess()
        self._checks_since_plain = self._checks_since_plain + 1 if guesses else 0

    def note_draft(self, tokens: int, seconds: float) -> None:
        """It must follow a check of the same reply."""
        if tokens <= _LONGEST_DRAFT_STEP:
            self._draft_step.add(seconds / self._step_seconds())
        elif tokens >= _SHORTEST_READING:
            self._draft_reading.add(seconds / self._step_seconds() / tokens)

    def _compare(self, shorter: _Check, longer: _Check) -> None:
        """The guesses by which two checks in a row differ share whatever their costs did not foresee."""
        between = self._guesses[shorter.guesses : longer.guesses]
        measured = (longer.seconds - shorter.seconds) / self._step_seconds()
        unforeseen = measured - sum(estimate.value for estimate in between)
        for estimate in between:
            estimate.add(estimate.value + unforeseen / len(between))

    def _doubt_next_guess(self) -> None:
        """One whose cost a busy spell has made too high is avoided, and so would never be timed again."""
        in_use = max((check.guesses for check in self._recent), default=0)
        for estimate in self._guesses[in_use : in_use + 1]:
            estimate.add(min(estimate.value, _GUESS_COST))

    def _step_seconds(self) -> float:
        costs = self.of_guesses
        return median(check.seconds / (1 + sum(costs[: check.guesses])) for check in self._recent)
