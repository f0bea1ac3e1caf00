"""Chooses the next token from logits."""

import math
import random
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from operator import neg

import numpy as np

from backend.chat.settings import Settings
from backend.engines.protocol import Logits
from backend.errors import CaesuraError

_COMMON_TOKENS = 2048
_COLDEST = 1e-6
# Tokens from best to worst, their weights, and the running total of those.
_Ranking = tuple[Sequence[int], Sequence[float], Sequence[float]]


class Sampler:
    """Applies temperature, top-k, top-p and min-p, in that order. An unset filter is off."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._random = random.Random(settings.seed)

    def __call__(self, logits: Logits) -> int:
        best = int(logits.argmax())  # argmax finds a NaN first
        peak, settings = logits.item(best), self._settings
        if not math.isfinite(peak):
            raise CaesuraError(
                "The model produced numbers that are not valid (NaN or infinity); "
                "change the int8 setting, download the model again, or choose another one."
            )
        if not settings.temperature or settings.temperature < _COLDEST:
            return best
        if settings.top_k and settings.top_k < len(logits):
            tokens, weights, running = _rank_best(logits, peak, settings.temperature, settings.top_k)
        else:
            tokens, weights, running = _rank_all(logits, peak, settings.temperature)
        kept = len(tokens)
        if settings.top_p is not None:
            kept = min(kept, bisect_left(running, settings.top_p * running[-1]) + 1)
        if settings.min_p:
            kept = bisect_right(weights, -settings.min_p, hi=kept, key=neg)
        return tokens[bisect_right(running, self._random.random() * running[kept - 1], hi=kept - 1)]


def _rank_all(logits: Logits, peak: float, temperature: float) -> _Ranking:
    tokens = (-logits).argsort()
    weights = np.exp((logits[tokens] - peak) / temperature)
    return tokens.data, weights.data, weights.cumsum(dtype=np.float64).data


def _rank_best(logits: Logits, peak: float, temperature: float, count: int) -> _Ranking:
    """Mostly plain Python: a decode step leaves the CPU's caches cold, which makes each NumPy call dear."""
    # The k-th best of any subset is a lower bound. Low ids are common tokens, so theirs is close.
    bound = np.sort(logits[: max(count, _COMMON_TOKENS)]).item(-count)
    score = logits.data.__getitem__
    tokens = sorted((logits >= bound).nonzero()[0].tolist(), key=score, reverse=True)[:count]
    weights = [math.exp((score(token) - peak) / temperature) for token in tokens]
    return tokens, weights, list(accumulate(weights))


class ClassicPenalties:
    """The usual repetition, frequency and presence penalties. They spare special tokens."""

    def __init__(self, settings: Settings, prompt: Sequence[int], special: set[int]) -> None:
        self._settings = settings
        self._special = special
        self._counts = Counter(token for token in prompt if settings.penalize_prompt and token not in special)

    @staticmethod
    def are_on(settings: Settings) -> bool:
        return settings.repetition_penalty not in (None, 1) or bool(
            settings.frequency_penalty or settings.presence_penalty
        )

    def accept(self, token: int) -> None:
        if token not in self._special:
            self._counts[token] += 1

    def apply(self, logits: Logits) -> None:
        settings = self._settings
        tokens = np.fromiter(self._counts, np.int64)
        counts = np.fromiter(self._counts.values(), np.float32)
        factor, seen = settings.repetition_penalty or 1, logits[tokens]
        seen = np.where(seen > 0, seen / factor, seen * factor)
        logits[tokens] = seen - counts * (settings.frequency_penalty or 0) - (settings.presence_penalty or 0)
