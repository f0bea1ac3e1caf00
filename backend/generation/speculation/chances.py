"""How likely a draft model's guess is to be right, learnt from the guesses before it."""

_LEVELS = 8  # of confidence: the probability that the draft model itself gives its guess
_PRIOR_WEIGHT = 6  # what is assumed at first counts as much as this many guesses
_DECAY = 0.98  # with each guess, the earlier ones of its level count this much less
_USUAL_CHANCE = 0.65


class _Tally:
    def __init__(self, assumed: float) -> None:
        self._assumed = assumed
        self._right = 0.0
        self._tried = 0.0

    @property
    def chance(self) -> float:
        return (self._right + _PRIOR_WEIGHT * self._assumed) / (self._tried + _PRIOR_WEIGHT)

    def note(self, is_right: bool) -> None:
        self._right = self._right * _DECAY + is_right
        self._tried = self._tried * _DECAY + 1


class Chances:
    """At first, it takes the draft model's word for them."""

    def __init__(self) -> None:
        self._by_level = [_Tally(assumed=(level + 0.5) / _LEVELS) for level in range(_LEVELS)]
        self._of_all = _Tally(_USUAL_CHANCE)

    @property
    def of_any(self) -> float:
        """For a guess that has not been made yet."""
        return self._of_all.chance

    def of(self, confidence: float) -> float:
        return self._tally_for(confidence).chance

    def note(self, confidence: float, is_right: bool) -> None:
        self._tally_for(confidence).note(is_right)
        self._of_all.note(is_right)

    def _tally_for(self, confidence: float) -> _Tally:
        return self._by_level[min(int(confidence * _LEVELS), _LEVELS - 1)]
