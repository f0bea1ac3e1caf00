"""Stands between a local writer and what is shown, and sends the writer back or ahead."""

from dataclasses import replace

from backend.chat.events import Finished, FinishReason
from backend.generation.answer import AnswerStream, Shown
from backend.generation.grammar import Part
from backend.generation.request import Continuation
from backend.generation.steering.avoider import SPARE_TOKENS, Avoider
from backend.generation.steering.lookahead import Lookahead
from backend.generation.steering.opening import Opening
from backend.generation.steering.phrases import PhraseWatch
from backend.generation.steering.reading import Found, Reading
from backend.generation.steering.reasoning_bound import closing_of
from backend.generation.token_writer import TokenWriter
from backend.generation.writer import Piece


class Steering:
    """A `Gate`. The writer's tokens are the settled ones, and then those that the lookahead holds."""

    def __init__(self, writer: TokenWriter, continuation: Continuation) -> None:
        self.end_reason: FinishReason | None = None
        self.tokens_taken_back = 0
        self._writer = writer
        self._continuation = continuation
        self._avoider = Avoider(writer, continuation.ending)
        self._opening = Opening(writer, continuation)
        self._phrases = [phrase for phrase in writer.settings.avoided_phrases if phrase.enabled]
        self._lookahead: Lookahead
        self._has_begun = False

    @property
    def ahead(self) -> AnswerStream:
        return self._lookahead.ahead.stream

    @property
    def has_done_its_work(self) -> bool:
        """A schema holds through its rule, so once the answer has begun only phrases take tokens back."""
        return not (self._phrases or self._opening.is_awaited or len(self._lookahead))

    def begin(self, stream: AnswerStream) -> None:
        settings = self._writer.settings
        earlier = self._continuation
        watches: dict[Part, PhraseWatch] = {"answer": PhraseWatch(self._phrases, settings.schema is not None)}
        watches["answer"].pass_over(earlier.full_text)
        if settings.avoid_in_reasoning:
            watches["reasoning"] = PhraseWatch(self._phrases)
            watches["reasoning"].pass_over(earlier.reasoning)

        shown = Reading(stream, watches, earlier.phrases_win_ties)
        self._lookahead = Lookahead(shown, has_phrases=bool(self._phrases))
        self._has_begun = True
        self._opening.resume()

    def take(self, piece: Piece) -> Shown:
        lookahead = self._lookahead
        part_before = lookahead.ahead.part
        self._follow_stop_list()
        lookahead.add(piece)
        self._drop_tokens_not_held()

        ahead = lookahead.ahead
        is_over = bool(ahead.stream.hit) or ahead.stream.has_ended or ahead.stream.has_begun_calls
        found = lookahead.phrase_at_end if is_over else ahead.phrase()
        is_in_reasoning = found is not None and found.part == "reasoning"

        if self._opening.is_awaited and ahead.watches["answer"].text and not is_in_reasoning:
            return self._open_answer()
        if found:
            self._go_round(found)
            return []
        if ahead.stream.has_begun_calls:  # the model has chosen them, in place of an answer
            self._opening.is_awaited = False
        if is_over:
            return self._release(len(lookahead))

        # No rewind goes from the answer back into the reasoning.
        may_go_back = bool(self._phrases) and ahead.part == part_before and ahead.part in ahead.watches
        return self._release(lookahead.showable(SPARE_TOKENS if may_go_back else 0))

    def reach_end(self, reason: FinishReason) -> Shown:
        self._follow_stop_list()
        self._drop_tokens_not_held()
        by_end_token = reason is FinishReason.END_OF_TURN
        found = None if reason is FinishReason.CANCELLED else self._lookahead.phrase_at_end
        if not found and not (by_end_token and self._opening.is_awaited):
            self.end_reason = reason
            return []

        if by_end_token:
            self.tokens_taken_back += 1
        if found:
            self._go_round(found)
            return []
        if self.ahead.splitter and self.ahead.in_thought:  # it is leaving without the answer that it owes
            return self.put_in(closing_of(self.ahead.splitter))
        return self._open_answer()

    def put_in(self, text: str) -> Shown:
        lookahead = self._lookahead
        self._go_back(lookahead.clean_end(len(lookahead)))
        events = self._release(len(lookahead))
        self._writer.put_in(text)
        self._writer.settle(len(self._writer.tokens))
        return events + lookahead.pass_over(text)

    def finish(self) -> Shown:
        if not self._has_begun:
            return []
        lookahead = self._lookahead
        count = len(lookahead)
        if self._opening.is_awaited and self.ahead.in_answer:
            count = lookahead.index_of("answer", 0)  # half a marker would come out as the answer
        events = lookahead.finish(count)
        self._drop_tokens_not_held()
        return events

    def noted_in(self, ending: Finished) -> Finished:
        return replace(ending, avoided=self._avoider.rewinds, detours=tuple(self._avoider.detours))

    def _follow_stop_list(self) -> None:
        """A changed list applies to the held pieces too, and may end the reply among them."""
        if self._lookahead.has_old_keywords:
            self._lookahead.keep(len(self._lookahead))

    def _go_round(self, found: Found) -> None:
        index = self._avoider.go_round(found, self._lookahead)
        if index is None:
            self.end_reason = FinishReason.NO_WAY_ROUND
            index = self._lookahead.index_of(found.part, found.start)
        self._go_back(index)

    def _open_answer(self) -> Shown:
        """Replaces the model's own first answer text, if it has written any."""
        lookahead = self._lookahead
        index = lookahead.index_of("answer", 0)
        written = lookahead.text_from(index)
        own_answer = lookahead.ahead.watches["answer"].text
        before_answer = written.rpartition(own_answer)[0] if own_answer else ""
        marker = before_answer.rstrip()

        self._go_back(index)
        events = self._release(len(lookahead))
        if self._opening.must_call:
            calls_text = self._opening.begin_call(marker)
            self._writer.settle(len(self._writer.tokens))
            return events + lookahead.pass_over(marker) + lookahead.begin_calls(calls_text)

        self._opening.apply(marker, space=before_answer.removeprefix(marker))
        self._writer.settle(len(self._writer.tokens))
        return events + lookahead.pass_over(marker) + lookahead.begin_answer(self._opening.start)

    def _go_back(self, index: int) -> None:
        self._lookahead.keep(index)
        self._drop_tokens_not_held()

    def _drop_tokens_not_held(self) -> None:
        writer = self._writer
        length = writer.settled + len(self._lookahead)
        if length < len(writer.tokens):
            self.tokens_taken_back += len(writer.tokens) - length
            writer.rewind(length)

    def _release(self, count: int) -> Shown:
        if count:
            self._avoider.note_progress()
            self._writer.settle(self._writer.settled + count)
        return self._lookahead.release(count)
