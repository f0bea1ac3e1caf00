"""Draws one token of a reply, with all that may have a say: rules, bans, and the grammar of calls."""

from __future__ import annotations

from typing import NamedTuple

from backend.chat.events import Scored
from backend.engines.protocol import Logits, Mask, Penalty
from backend.generation.call_rule import CallRule
from backend.generation.choices import Choice
from backend.generation.decoders import Decoder, HostDecoder
from backend.generation.manuscript import Manuscript
from backend.generation.scores import score_of
from backend.generation.vocabulary import Vocabulary


class Drawn(NamedTuple):
    token: int
    score: Scored | None


class Drawing:
    """`logprobs` is as in a request."""

    def __init__(
        self, manuscript: Manuscript, call_rule: CallRule | None, vocabulary: Vocabulary, logprobs: int | None
    ) -> None:
        self._manuscript = manuscript
        self._call_rule = call_rule
        self._vocabulary = vocabulary
        self._logprobs = logprobs

    def next_token(self, decoder: Decoder, choice: Choice | None) -> Drawn | None:
        """A `choice` has the logits of this place. None means that the decoder must first fetch them."""
        own_logits = self._logits_to_score(decoder, choice)
        penalties = self._manuscript.penalties()
        token = self._choose(decoder, choice, penalties)

        masks: list[Penalty] = []
        while (allowed := self._objection_to(token)) is not None:
            if not decoder.has_logits:
                return None
            masks.append(Penalty({}, allowed=allowed))
            if choice:
                choice.lift_bans()  # they may leave nothing that the masks allow
            # A choice starts from the model's own logits, while a decoder's have had the penalties by now.
            token = self._choose(decoder, choice, [*penalties, *masks] if choice else masks)

        if own_logits is None:
            return Drawn(token, None)
        return Drawn(token, score_of(token, own_logits, self._logprobs or 0, self._vocabulary))

    def _logits_to_score(self, decoder: Decoder, choice: Choice | None) -> Logits | None:
        if self._logprobs is None or not isinstance(decoder, HostDecoder):
            return None
        return choice.logits if choice else decoder.logits.copy()

    def _choose(self, decoder: Decoder, choice: Choice | None, penalties: list[Penalty]) -> int:
        decoder.sampler.go_to(len(self._manuscript.tokens))
        if choice and isinstance(decoder, HostDecoder):
            return choice.draw(decoder, penalties)
        return decoder.choose(penalties)

    def _objection_to(self, token: int) -> Mask | None:
        if self._call_rule is None or self._call_rule.in_calls:
            return None
        return self._call_rule.objection_to(token, self._manuscript.peek(token))
