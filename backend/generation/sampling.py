"""Chooses the next token from logits."""

import math
import random
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from operator import neg

from backend.chat.settings import Settings
from backend.engines.protocol import Draw, Engine, Logits, Penalty, Ranker
from backend.errors import invalid_logits

_COLDEST = 1e-6
_FEW = 256


def _best_tokens(logits: Logits, count: int) -> list[int]:
    best = logits.argpartition(-count)[-count:]  # NumPy sorts NaN after every number
    return best[logits[best].argsort()[::-1]].tolist()  # type: ignore[no-any-return]


def lower(logits: Logits, penalty: Penalty) -> None:
    for token, amount in penalty.amounts.items():
        if token < len(logits):  # a tokenizer can have more tokens than the model's output layer
            logit = logits.item(token)
            logits[token] = (logit / penalty.factor if logit > 0 else logit * penalty.factor) - amount


class Sampler:
    """Applies temperature, top-k, top-p and min-p, in that order. An unset filter is off."""

    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self._settings = settings
        self._best_tokens = engine.best_tokens if isinstance(engine, Ranker) else _best_tokens
        self._random = random.Random(settings.seed)

    def next_draw(self) -> Draw:
        settings = self._settings
        temperature = max(settings.temperature or 0, _COLDEST)
        top_k = 1 if temperature == _COLDEST else settings.top_k or 0
        top_p = 1 if settings.top_p is None else settings.top_p
        return Draw(temperature, top_k, top_p, settings.min_p or 0, self._random.random())

    def __call__(self, logits: Logits) -> int:
        draw = self.next_draw()
        tokens, weights, running = self._rank(logits, draw)
        kept = min(len(tokens), bisect_left(running, draw.top_p * running[-1]) + 1)
        kept = bisect_right(weights, -draw.min_p, hi=kept, key=neg)
        return tokens[bisect_right(running, draw.uniform * running[kept - 1], hi=kept - 1)]

    def _rank(self, logits: Logits, draw: Draw) -> tuple[Sequence[int], Sequence[float], Sequence[float]]:
        """The top-k tokens from best to worst, their weights, and the running total of those."""
        temperature = draw.temperature
        count = min(draw.top_k or len(logits), len(logits))
        few = self._best_tokens(logits, count if count <= _FEW else 1)
        peak = logits.item(few[0])
        if not math.isfinite(peak):
            raise invalid_logits()
        if count <= _FEW:  # plain Python is quicker than NumPy for so few
            weights = [math.exp((logits.item(token) - peak) / temperature) for token in few]
            return few, weights, list(accumulate(weights))
        import numpy as np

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

    def penalty(self) -> Penalty:
        each = self._settings.frequency_penalty or 0
        once = self._settings.presence_penalty or 0
        amounts = {token: count * each + once for token, count in self._counts.items()}
        return Penalty(amounts, self._settings.repetition_penalty or 1)
