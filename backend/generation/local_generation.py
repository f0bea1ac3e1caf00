"""A generation on a local engine, which can be steered."""

import weakref

from backend.chat.events import CallBegun, Called, Finished, FinishReason, Reasoning, Text
from backend.generation.answer import AnswerStream, Shown
from backend.generation.generation import Generation
from backend.generation.request import Continuation, Request
from backend.generation.steering.gate import Gate, OpenGate
from backend.generation.steering.reasoning_bound import ReasoningBound
from backend.generation.steering.steering import Steering
from backend.generation.token_writer import TokenWriter, is_steered
from backend.generation.writer import Piece


class LocalGeneration(Generation):
    _writer: TokenWriter

    def __init__(self, writer: TokenWriter, continuation: Continuation | None = None) -> None:
        """Raises `CaesuraError` for a schema that cannot be met."""
        super().__init__(writer, continuation)
        self.prompt = writer.prompt
        self._gate: Gate = OpenGate(writer)
        if is_steered(writer.request):
            self._gate = Steering(writer, self._continuation)
        if writer.call_rule:
            # Weak, so that a generation which its caller drops gives the engine back at once.
            generation = weakref.proxy(self)
            writer.call_rule.follow(lambda: generation._gate.ahead.splitter)
        self._reasoning_bound = ReasoningBound(writer)
        self._shown: Shown = []

    @property
    def tokens(self) -> list[int]:
        """What it has written. That leaves out the start of a reply that it continues."""
        return list(self._writer.tokens)

    def has_tokens_to_continue(self, request: Request) -> bool:
        """Whether the reply to this request can go on from `tokens`, and need not encode the text anew."""
        manuscript = self._writer.manuscript
        if manuscript.unspelled:  # it ended before the model had spelled the last word of a given start
            return False
        # Steering and the rule for calls know only the text so far, which lacks an unfinished character.
        goes_by_text = is_steered(request) or bool(self.so_far().calls)
        return not (manuscript.is_in_character and goes_by_text)

    def so_far(self) -> Continuation:
        """The reply as its events have told it, from the start of the one that it continues."""
        message = self._continuation.as_message()
        message.ending = None
        for event in self._shown:
            message.apply(event)
        if self.ending:
            message.apply(self.ending)
        return Continuation.of(message)

    def answer_now(self) -> None:
        self._reasoning_bound.spend_all()

    def _begin(self, answer: AnswerStream) -> None:
        super()._begin(answer)
        self._gate.begin(answer)

    def _take_from_writer(self, answer: AnswerStream) -> None:
        closing = self._reasoning_bound.closing_if_due(self._gate.ahead)
        if closing and not self._cancelled.is_set():
            self._emit(self._gate.put_in(closing))
        else:
            super()._take_from_writer(answer)

    def _feed(self, answer: AnswerStream, piece: Piece) -> None:
        self._emit(self._gate.take(piece))
        self._writer.note_held(self._gate.ahead.held_characters)
        self._follow_gate(answer)

    def _reach_end(self, answer: AnswerStream, reason: FinishReason) -> None:
        self._emit(self._gate.reach_end(reason))
        self._follow_gate(answer)

    def _follow_gate(self, answer: AnswerStream) -> None:
        if self._gate.end_reason:
            self._finish(answer, self._gate.end_reason)
        elif self._gate.has_done_its_work:
            self._clock.tokens_taken_back += self._gate.tokens_taken_back
            self._writer.keep_no_more_choices()
            self._gate = OpenGate(self._writer)
            self._gate.begin(answer)

    def _finish(self, answer: AnswerStream, reason: FinishReason, error: str | None = None) -> None:
        self._emit(self._gate.finish())
        self._clock.tokens_taken_back += self._gate.tokens_taken_back
        if answer.has_begun_calls:
            self._emit(self._calls_of(answer))
            if reason is FinishReason.END_OF_TURN:  # which the grammar allows only after whole calls
                reason = FinishReason.TOOL_CALLS
        super()._finish(answer, reason, error)

    def _calls_of(self, answer: AnswerStream) -> Shown:
        offer = self._writer.offer
        calls = offer.calls_in(answer.splitter.calls_text) if offer and answer.splitter else []
        events: Shown = []
        for call in calls:
            events += [CallBegun(), Called(call)]
        return events[1:]  # the first was told when it began

    def _ending_of(self, answer: AnswerStream, reason: FinishReason, error: str | None) -> Finished:
        return self._gate.noted_in(super()._ending_of(answer, reason, error))

    def _note_shown(self, event: Reasoning | Text | CallBegun | Called) -> None:
        super()._note_shown(event)
        self._shown.append(event)
