"""Chooses the next token from logits."""

import math
import random
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from operator import neg
from typing import NamedTuple

from backend.chat.settings import Settings
from backend.engines.protocol import Draw, Engine, Logits, Penalty, Ranker
from backend.errors import invalid_logits
from backend.generation.masks import rule_out_others

_COLDEST = 1e-6  # at this temperature and below, the best token always wins
_FEW = 256  # for up to this many candidates, plain Python is quicker than NumPy


class _Ranking(NamedTuple):
    """The tokens that top-k leaves, best first."""

    tokens: Sequence[int]
    weights: Sequence[float]  # in proportion to their probabilities; the best token's is 1
    cumulative: Sequence[float]


class Sampler:
    """Applies temperature, top-k, top-p and min-p, in that order. An unset filter is off.

    Each place in a reply has one random number, so with a seed, a place gets the same one every time.
    """

    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self._settings = settings
        self._best_tokens = engine.best_tokens if isinstance(engine, Ranker) else _best_tokens
        self._random = random.Random(settings.seed)
        self._numbers: list[float] = []  # one for each place, as far as any has been looked at
        self._place = 0

    def __call__(self, logits: Logits) -> int:
        return self.pick(logits, self.next_draw())

    def pick(self, logits: Logits, draw: Draw) -> int:
        tokens, weights, cumulative = self._rank(logits, draw)

        within_top_p = min(len(tokens), bisect_left(cumulative, draw.top_p * cumulative[-1]) + 1)
        kept = bisect_right(weights, -draw.min_p, hi=within_top_p, key=neg)  # negated, as they descend
        kept_weight = cumulative[kept - 1]
        return tokens[bisect_right(cumulative, draw.uniform * kept_weight, hi=kept - 1)]

    def next_draw(self) -> Draw:
        draw = self.peek_draw(0)
        self._place += 1
        return draw

    def peek_draw(self, ahead: int) -> Draw:
        """The draw for the place that comes so many after the next. Looking at it changes no reply."""
        place = self._place + ahead
        while len(self._numbers) <= place:
            self._numbers.append(self._random.random())

        settings = self._settings
        temperature = max(settings.temperature or 0, _COLDEST)
        is_greedy = temperature == _COLDEST
        return Draw(
            temperature=temperature,
            top_k=1 if is_greedy else (settings.top_k or 0),
            top_p=1 if settings.top_p is None else settings.top_p,
            min_p=settings.min_p or 0,
            uniform=self._numbers[place],
        )

    def go_to(self, place: int) -> None:
        """The next draw is for this place in the reply."""
        self._place = place

    def _rank(self, logits: Logits, draw: Draw) -> _Ranking:
        count = min(draw.top_k or len(logits), len(logits))
        best = self._best_tokens(logits, count if count <= _FEW else 1)
        peak = logits.item(best[0])
        if not math.isfinite(peak):
            raise invalid_logits()
        if count > _FEW:
            return _rank_many(logits, count, peak, draw.temperature)

        temperature = draw.temperature
        weights = [math.exp((logits.item(token) - peak) / temperature) for token in best]
        return _Ranking(best, weights, list(accumulate(weights)))


def _rank_many(logits: Logits, count: int, peak: float, temperature: float) -> _Ranking:
    import numpy as np

    tokens = (-logits).argsort()[:count]
    weights = np.exp((logits[tokens] - peak) / temperature)
    # The items of an array's `data` are plain Python numbers.
    return _Ranking(tokens.data, weights.data, weights.cumsum(dtype=np.float64).data)


def _best_tokens(logits: Logits, count: int) -> list[int]:
    best = logits.argpartition(-count)[-count:]  # NumPy sorts NaN after every number
    best_first: list[int] = best[logits[best].argsort()[::-1]].tolist()
    return best_first


def apply_penalty(logits: Logits, penalty: Penalty) -> None:
    """Changes `logits` in place."""
    for token, amount in penalty.amounts.items():
        if token < len(logits):  # a tokenizer can have more tokens than the model's output layer
            logit = logits.item(token)
            scaled = logit / penalty.factor if logit > 0 else logit * penalty.factor
            logits[token] = scaled - amount
    if penalty.allowed is not None:
        rule_out_others(logits, penalty.allowed)


class ClassicPenalties:
    """The usual repetition, frequency and presence penalties. They spare special tokens."""

    def __init__(self, settings: Settings, prompt: Sequence[int], special: set[int]) -> None:
        counted = prompt if settings.penalize_prompt else ()
        self._settings = settings
        self._special = special
        self._counts = Counter(token for token in counted if token not in special)
        self._accepted: list[int] = []

    @staticmethod
    def are_on(settings: Settings) -> bool:
        scales = settings.repetition_penalty not in (None, 1)
        return scales or bool(settings.frequency_penalty) or bool(settings.presence_penalty)

    def accept(self, token: int) -> None:
        self._accepted.append(token)
        if token not in self._special:
            self._counts[token] += 1

    def take_back(self, count: int) -> None:
        self._counts -= Counter(self._accepted.pop() for _ in range(count))

    def penalty(self) -> Penalty:
        frequency = self._settings.frequency_penalty or 0
        presence = self._settings.presence_penalty or 0
        amounts = {token: count * frequency + presence for token, count in self._counts.items()}
        return Penalty(amounts, factor=self._settings.repetition_penalty or 1)
