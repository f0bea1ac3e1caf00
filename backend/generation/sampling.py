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
from backend.engines.protocol import Engine, Logits, Ranker
from backend.errors import CaesuraError

_COLDEST = 1e-6
_FEW = 256


def _best_tokens(logits: Logits, count: int) -> list[int]:
    best = logits.argpartition(-count)[-count:]  # NumPy sorts NaN after every number
    return best[logits[best].argsort()[::-1]].tolist()  # type: ignore[no-any-return]


class Sampler:
    """Applies temperature, top-k, top-p and min-p, in that order. An unset filter is off."""

    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self._settings = settings
        self._best_tokens = engine.best_tokens if isinstance(engine, Ranker) else _best_tokens
        self._random = random.Random(settings.seed)

    def __call__(self, logits: Logits) -> int:
        settings = self._settings
        tokens, weights, running = self._rank(logits)
        kept = len(tokens)
        if settings.top_p is not None:
            kept = min(kept, bisect_left(running, settings.top_p * running[-1]) + 1)
        if settings.min_p:
            kept = bisect_right(weights, -settings.min_p, hi=kept, key=neg)
        return tokens[bisect_right(running, self._random.random() * running[kept - 1], hi=kept - 1)]

    def _rank(self, logits: Logits) -> tuple[Sequence[int], Sequence[float], Sequence[float]]:
        """The top-k tokens from best to worst, their weights, and the running total of those."""
        temperature = max(self._settings.temperature or 0, _COLDEST)
        count = 1 if temperature == _COLDEST else min(self._settings.top_k or len(logits), len(logits))
        few = self._best_tokens(logits, count if count <= _FEW else 1)
        peak = logits.item(few[0])
        if not math.isfinite(peak):
            raise CaesuraError(
                "The model produced numbers that are not valid (NaN or infinity); "
                "change the int8 setting, download the model again, or choose another one."
            )
        if count <= _FEW:  # plain Python is quicker than NumPy for so few
            weights = [math.exp((logits.item(token) - peak) / temperature) for token in few]
            return few, weights, list(accumulate(weights))
        tokens = (-logits).argsort()[:count]
        many = np.exp((logits[tokens] - peak) / temperature)
        return tokens.data, many.data, many.cumsum(dtype=np.float64).data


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
