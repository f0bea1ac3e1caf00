"""Finds reasoning that the server's own chat template opened.

Some templates end the prompt with `<think>`. A server without a reasoning parser then sends the reasoning
as if it were the answer, and only the closing tag gives it away. We cannot see the prompt, so we expect
this only if the model did it in its last reply, and start the reply over if that proves wrong.
"""

import re
import time

from backend.chat.events import Retracted
from backend.generation.known_grammars import DEFAULT_GRAMMAR, TAG_GRAMMARS
from backend.generation.writer import Piece

WAIT_SECONDS = 0.3
_OPENINGS = DEFAULT_GRAMMAR.openings
_OPENING_OF = {grammar.reasoning.closing: grammar.reasoning.opening for grammar in TAG_GRAMMARS}
_CLOSING = re.compile("|".join(map(re.escape, _OPENING_OF)))
_LONGEST_TAG = max(map(len, [*_OPENINGS, *_OPENING_OF]))
_SENTENCE_ENDS = tuple(".!?。！？")
_ANSWER_START = re.compile(r"[\w#*]")  # a word, a heading or bold text


def _ends_reasoning(before: str, closing: str, after: str) -> bool:
    """Tells a real closing tag, which stands between two texts, from one that is part of an answer.

    `after` is empty only at the end of the reply.
    """
    is_in_code = before.count("`") % 2 == 1
    is_announced = before.rstrip().endswith((":", "："))
    if is_in_code or is_announced or _OPENING_OF[closing] in before:
        return False
    if after.startswith(("\n", "\r")) and not before.endswith(" "):
        return True
    follows_a_text = not before or before.endswith(("\n", *_SENTENCE_ENDS))
    return follows_a_text and (not after or _ANSWER_START.match(after) is not None)


class OpenedReasoning:
    """Passes one reply's pieces on, with the opening tag put back where it is missing.

    `expected` is that tag, "" if the model is not known to leave one out, and None if nothing is known of
    the model. Then the start of the reply waits a moment, in case a short reasoning ends.
    `written` is the text of a message that is being continued.
    """

    def __init__(self, expected: str | None, written: str = "") -> None:
        self._opening = expected or ""
        self._closing = ""  # the first closing tag, which is judged once the text after it has come
        self._is_settled = False
        self._may_wait = expected is None
        self._pieces = [Piece(written)] if written else []  # all so far, until it is settled
        self._passed_on = len(self._pieces)  # how many of those
        self._start = written.lstrip()[:_LONGEST_TAG]  # the first characters, where an opening tag would be
        self._end = written[-_LONGEST_TAG:]  # the latest, as a closing tag can be cut in two

    @property
    def expected_next(self) -> str:
        """For the model's next reply. An expectation that this one's text did not bear out is dropped."""
        return self._opening if self._is_settled or not self._pieces else ""

    def feed(self, piece: Piece) -> list[Piece | Retracted]:
        if self._is_settled:
            return [piece]
        self._pieces.append(piece)
        self._start = (self._start + piece.text).lstrip()[:_LONGEST_TAG]
        if piece.kind == "reasoning" or self._start.startswith(_OPENINGS):
            return self._settle("")  # the server or the model marks the reasoning itself
        if self._closing:
            return self._judge_closing()

        recent = self._end + piece.text
        self._end = recent[-_LONGEST_TAG:]
        closing = _CLOSING.search(recent)
        if not closing:
            return self.due()
        self._closing = closing[0]
        has_text_after = closing.end() < len(recent)
        return self._judge_closing() if has_text_after else []

    def due(self) -> list[Piece | Retracted]:
        """What has waited long enough."""
        may_be_an_opening = any(tag.startswith(self._start) for tag in _OPENINGS)
        if self._passed_on == len(self._pieces) or self._closing or may_be_an_opening:
            return []
        if self._may_wait and time.perf_counter() - self._pieces[0].arrived < WAIT_SECONDS:
            return []
        return self._pass_on()

    def finish(self, is_complete: bool) -> list[Piece | Retracted]:
        """A reply that the model ended without a closing tag was all answer."""
        if self._is_settled:
            return []
        if self._closing:
            return self._judge_closing()
        return self._settle("") if is_complete else self._pass_on()

    def _judge_closing(self) -> list[Piece | Retracted]:
        text = "".join(piece.text for piece in self._pieces)
        before, closing, after = text.partition(self._closing)
        return self._settle(_OPENING_OF[closing] if _ends_reasoning(before, closing, after) else "")

    def _settle(self, opening: str) -> list[Piece | Retracted]:
        """`opening` is the tag that the reply turned out to lack, or "" if it lacks none."""
        was_wrong = self._passed_on > 0 and opening != self._opening
        self._is_settled = True
        self._opening = opening
        if not was_wrong:
            return self._pass_on()
        self._passed_on = 0
        return [Retracted(), *self._pass_on()]

    def _pass_on(self) -> list[Piece | Retracted]:
        pieces = self._pieces[self._passed_on :]
        if pieces and not self._passed_on:
            pieces[0] = pieces[0]._replace(text=self._opening + pieces[0].text)
        self._passed_on = len(self._pieces)
        return [*pieces]
