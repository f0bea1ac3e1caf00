"""Keeps the logits of a reply's latest places, so that a token can be drawn again without a step."""

import math
from collections.abc import Collection, Sequence

from backend.engines.protocol import Logits, Penalty
from backend.generation.decoders import HostDecoder
from backend.generation.masks import mask_of_at_least
from backend.generation.sampling import apply_penalty


class Choice:
    """The model's choice at one place. A token's *odds* are its probability over that of the likeliest."""

    def __init__(self, logits: Logits) -> None:
        self.logits = logits.copy()  # the model's own
        self._penalties: Sequence[Penalty] = ()  # the rules', at the latest draw
        self._banned: set[int] = set()
        self._restrictions: list[Penalty] = []

    def draw(self, decoder: HostDecoder, penalties: Sequence[Penalty]) -> int:
        self._penalties = penalties
        decoder.logits = self.logits.copy()
        return decoder.choose([*penalties, *self._restrictions])

    def best_odds_without(self, tokens: Collection[int]) -> float:
        """Of the best token that would be left if these were banned too."""
        return math.exp(self._log_odds_without(tokens).max())

    def ban(self, tokens: Collection[int], least_odds: float) -> None:
        """Later draws here also leave out unlikely tokens, which the sampler's filters would now let in."""
        self._banned.update(tokens)
        likely = mask_of_at_least(self._log_odds_without(()), math.log(least_odds))
        self._restrictions = [Penalty({}, allowed=likely)]

    def lift_bans(self) -> None:
        self._banned.clear()
        self._restrictions = []

    def _log_odds_without(self, tokens: Collection[int]) -> Logits:
        logits = self.logits.copy()
        for penalty in self._penalties:
            apply_penalty(logits, penalty)
        logits -= logits.max()
        logits[[token for token in (*self._banned, *tokens) if 0 <= token < len(logits)]] = -math.inf
        return logits
