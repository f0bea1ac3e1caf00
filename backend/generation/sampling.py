"""Chooses the next token from logits."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from backend.chat.settings import Settings
from backend.engines.protocol import Logits
from backend.errors import CaesuraError


class Sampler:
    """Applies temperature, top-k, top-p and min-p, in that order. An unset filter is off."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._random = np.random.default_rng(settings.seed)

    def __call__(self, logits: Logits) -> int:
        best = int(logits.argmax())  # argmax finds a NaN first
        if not np.isfinite(logits[best]):
            raise CaesuraError(
                "The model produced numbers that are not valid (NaN or infinity); "
                "change the int8 setting, download the model again, or choose another one."
            )
        settings = self._settings
        if not settings.temperature:
            return best
        if settings.top_k and settings.top_k < len(logits):
            tokens = np.flatnonzero(logits >= np.partition(logits, -settings.top_k)[-settings.top_k])
        else:
            tokens = np.arange(len(logits))
        with np.errstate(over="ignore"):
            weights = np.exp((logits[tokens].astype(np.float64) - logits[best]) / settings.temperature)
        total = weights.sum()
        # Both filters keep a prefix of the same ranking, so min-p can go first and shorten the sort.
        if settings.min_p:
            likely = weights >= settings.min_p
            tokens, weights = tokens[likely], weights[likely]
        if settings.top_p is not None and settings.top_p < 1:
            order = np.argsort(-weights, kind="stable")
            kept = order[: np.searchsorted(weights[order].cumsum(), settings.top_p * total) + 1]
            tokens, weights = tokens[kept], weights[kept]
        cumulative = weights.cumsum()
        return int(tokens[np.searchsorted(cumulative, self._random.random() * cumulative[-1], side="right")])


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
