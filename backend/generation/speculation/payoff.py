"""Keeps account of the time that a draft model saves, and lets it rest while it saves none."""

_DECAY = 0.97  # with each round of guessing, the earlier ones count this much less
# A trial starts as if so many steps had been saved over so many tokens, so a few misses do not end it.
_TRIAL_SAVING = 3.0
_TRIAL_TOKENS = 10.0
_TRIAL_SHARE = 0.02  # of the time, at most about this much goes into trying a resting draft model again
_USUAL_REPLY = 128  # tokens


class Payoff:
    def __init__(self) -> None:
        self._saved: float  # steps
        self._tokens: float  # over which they were saved
        self._begin_trial()

    @property
    def rate(self) -> float:
        """Tokens a step, while the draft model guesses."""
        return max(1, self._tokens / (self._tokens - self._saved))

    def note_round(self, cost: float) -> None:
        """Guessing, and checking the guesses, has added this much to a step."""
        self._saved = self._saved * _DECAY - cost
        self._tokens = self._tokens * _DECAY + 1

    def note_hit(self) -> None:
        self._saved += 1
        self._tokens += 1

    def should_work(self, reading_cost: float, tokens_left: int) -> bool:
        """Whether the rest of the reply is likely to repay reading what the draft model has not seen."""
        return self._saved / self._tokens * min(tokens_left, _USUAL_REPLY) > reading_cost

    def rest(self, reading_cost: float) -> bool:
        """Counts a step without the draft model, and tells whether there have been enough for a new trial."""
        self._steps_rested += 1
        is_due = self._steps_rested * _TRIAL_SHARE >= reading_cost + _TRIAL_SAVING
        if is_due:
            self._begin_trial()
        return is_due

    def _begin_trial(self) -> None:
        self._saved = _TRIAL_SAVING
        self._tokens = _TRIAL_TOKENS
        self._steps_rested = 0
