"""Finds reasoning that the server's own chat template opened.

Some templates end the prompt with `<think>`. A server without a reasoning parser then sends the reasoning
as if it were the answer, and only the closing tag gives it away. We cannot see the prompt, so we expect
what the model did last time, and start the reply over if that proves wrong.
"""

import re
import time
from collections.abc import Sequence

from backend.chat.events import Retracted
from backend.chat.message import Message
from backend.generation.reasoning import TAGS
from backend.generation.writer import Piece

WAIT_SECONDS = 0.3
_OPENING_OF = {closing: opening for opening, closing in TAGS.items()}
_CLOSING = re.compile("|".join(map(re.escape, _OPENING_OF)))
_LONGEST_TAG = max(map(len, _OPENING_OF))
_ALWAYS_REASONS = re.compile(r"deepseek-r1|qwq|(?<!no)(?<!non-)thinking", re.IGNORECASE)


def first_guess(model_name: str, history: Sequence[Message], reasoning: bool | None) -> str | None:
    """The tag to expect from a model that has not replied since it was loaded, or None if nothing hints."""
    if reasoning is False:
        return None
    replies = [message for message in history if message.model == model_name and message.text]
    has_reasoned = bool(replies and replies[-1].reasoning)
    return "<think>" if has_reasoned or _ALWAYS_REASONS.search(model_name.partition("#")[2]) else None


class OpenedReasoning:
    """Passes one reply's pieces on, with the opening tag put back where it is missing.

    `expected` is that tag, "" if the model is not known to leave one out, and None if nothing is known of
    the model. Then the start of the reply waits a moment, in case a short reasoning ends.
    `written` is the text of a message that is being continued.
    """

    def __init__(self, expected: str | None, written: str = "") -> None:
        self.opening = expected or ""  # the best guess so far, which the next reply can start from
        self._is_settled = False
        self._may_wait = expected is None
        self._pieces = [Piece(written)] if written else []  # all so far, until it is settled
        self._passed_on = len(self._pieces)
        self._start = written.lstrip()[:_LONGEST_TAG]
        self._end = written[-_LONGEST_TAG:]

    def feed(self, piece: Piece) -> list[Piece | Retracted]:
        if self._is_settled:
            return [piece]
        self._pieces.append(piece)
        self._start = (self._start + piece.text).lstrip()[:_LONGEST_TAG]
        if piece.kind == "reasoning" or self._start.startswith(tuple(TAGS)):
            return self._settle("")  # the server or the model marks the reasoning itself
        closing = _CLOSING.search(self._end + piece.text)
        self._end = (self._end + piece.text)[-_LONGEST_TAG:]
        if not closing:
            return self.due()
        opening = _OPENING_OF[closing[0]]
        if opening == self.opening or not self._is_only_mentioned(closing[0]):
            return self._settle(opening)
        return self.due() if self.opening else self._settle("")

    def due(self) -> list[Piece | Retracted]:
        """What has waited long enough."""
        if self._passed_on == len(self._pieces) or any(tag.startswith(self._start) for tag in TAGS):
            return []
        if self._may_wait and time.perf_counter() - self._pieces[0].arrived < WAIT_SECONDS:
            return []
        return self._pass_on()

    def finish(self, is_complete: bool) -> list[Piece | Retracted]:
        """A reply that the model ended without a closing tag was all answer."""
        return self._settle("") if is_complete and not self._is_settled else self._pass_on()

    def _settle(self, opening: str) -> list[Piece | Retracted]:
        was_wrong = self._passed_on > 0 and opening != self.opening
        self._is_settled = True
        self.opening = opening
        if not was_wrong:
            return self._pass_on()
        self._passed_on = 0
        return [Retracted(), *self._pass_on()]

    def _pass_on(self) -> list[Piece | Retracted]:
        pieces = self._pieces[self._passed_on :]
        if pieces and not self._passed_on:
            pieces[0] = pieces[0]._replace(text=self.opening + pieces[0].text)
        self._passed_on = len(self._pieces)
        return [*pieces]

    def _is_only_mentioned(self, closing: str) -> bool:
        """An answer can speak of the tag: in code, in quotes, as a word, or after its opening one."""
        before = "".join(piece.text for piece in self._pieces).partition(closing)[0]
        is_in_code = before.count("`") % 2 == 1
        is_in_quotes = before.rpartition("\n")[2].count('"') % 2 == 1
        is_a_word = before.endswith(" ") and not before.rstrip(" ").endswith((".", "!", "?"))
        return is_in_code or is_in_quotes or is_a_word or _OPENING_OF[closing] in before
