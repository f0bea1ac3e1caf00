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
from backend.generation.steering.unsteered import Unsteered
from backend.generation.token_writer import TokenWriter
from backend.generation.writer import Piece


def steering_for(writer: TokenWriter, continuation: Continuation) -> Unsteered:
    settings = writer.settings
    avoids = any(phrase.enabled for phrase in settings.avoided_phrases)
    if avoids or settings.start_with or settings.schema is not None:
        return Steering(writer, continuation)
    return Unsteered(writer)


class Steering(Unsteered):
    """The writer's tokens are the settled ones, which are shown, and then those that the lookahead holds."""

    def __init__(self, writer: TokenWriter, continuation: Continuation) -> None:
        super().__init__(writer)
        writer.keeps_choices = True
        self._continuation = continuation
        self._avoider = Avoider(writer, continuation.ending)
        self._opening = Opening(writer, continuation)
        self._phrases = [phrase for phrase in writer.settings.avoided_phrases if phrase.enabled]
        self._lookahead: Lookahead
        self._has_begun = False

    @property
    def ahead(self) -> AnswerStream:
        return self._lookahead.ahead.stream

    def begin(self, stream: AnswerStream) -> None:
        written: dict[Part, str] = {"answer": self._continuation.full_text}
        if self._writer.settings.avoid_in_reasoning:
            written["reasoning"] = self._continuation.reasoning

        watches = {part: PhraseWatch(self._phrases) for part in written}
        for part, watch in watches.items():
            watch.pass_over(written[part])
        self._lookahead = Lookahead(Reading(stream, watches), has_phrases=bool(self._phrases))
        self._has_begun = True
        self._opening.resume()

    def take(self, piece: Piece) -> Shown:
        lookahead = self._lookahead
        part_before = lookahead.ahead.part
        self._hold(piece)

        ahead = lookahead.ahead
        is_over = bool(ahead.stream.hit) or ahead.stream.has_ended
        found = lookahead.phrase_at_end if is_over else ahead.phrase()
        is_in_reasoning = found is not None and found.part == "reasoning"

        if self._opening.is_awaited and ahead.watches["answer"].text and not is_in_reasoning:
            return self._open_answer()
        if found:
            self._go_round(found)
            return []
        if is_over:
            return self._release(len(lookahead))

        # No rewind goes from the answer back into the reasoning.
        may_go_back = bool(self._phrases) and ahead.part == part_before and ahead.part in ahead.watches
        return self._release(lookahead.showable(SPARE_TOKENS if may_go_back else 0))

    def go_on_after(self, reason: FinishReason) -> Shown | None:
        self._hold(None)
        if reason is FinishReason.CANCELLED:
            return None

        by_end_token = reason is FinishReason.END_OF_TURN
        if found := self._lookahead.phrase_at_end:
            self.tokens_taken_back += by_end_token
            self._go_round(found)
            return None if self.is_stuck else []
        if by_end_token and self._opening.is_awaited and self.ahead.in_answer:
            self.tokens_taken_back += 1
            return self._open_answer()
        return None

    def put_in(self, text: str) -> Shown:
        lookahead = self._lookahead
        self._go_back(lookahead.clean_end(len(lookahead)))
        events = self._release(len(lookahead))
        self._add_tokens_of(text)
        self._writer.settle(len(self._writer.tokens))
        return events + lookahead.pass_over(text)

    def finish(self) -> Shown:
        if not self._has_begun:
            return []
        events = self._lookahead.finish()
        self._drop_tokens_not_held()
        return events

    def noted_in(self, ending: Finished) -> Finished:
        return replace(ending, avoided=self._avoider.rewinds, detours=tuple(self._avoider.detours))

    def _hold(self, piece: Piece | None) -> None:
        """A changed stop list applies to the held pieces too, and may end the reply among them."""
        lookahead = self._lookahead
        if lookahead.has_old_keywords:
            lookahead.keep(len(lookahead))
        if piece:
            lookahead.add(piece)
        self._drop_tokens_not_held()

    def _go_round(self, found: Found) -> None:
        index = self._avoider.go_round(found, self._lookahead)
        if index is None:
            self.is_stuck = True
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
