"""A generation on a local engine, which can be rewound and can have tokens put in."""

from collections.abc import Iterable

from backend.chat.events import Event, Reasoning, Retracted, Text
from backend.generation.answer import AnswerStream, Shown
from backend.generation.generation import Generation
from backend.generation.request import Continuation
from backend.generation.token_writer import TokenWriter
from backend.generation.writer import Piece
from backend.stops.keyword import StopKeyword


class LocalGeneration(Generation):
    """`mark`, `rewind` and `insert` are for the thread that iterates it, between two events."""

    _writer: TokenWriter

    def __init__(self, writer: TokenWriter, continuation: Continuation | None = None) -> None:
        super().__init__(writer, continuation)
        self.prompt = writer.prompt
        # A rewind makes a new grammar parser and stop matcher, and feeds them what is kept from this record.
        self._first_stops = self._stops
        self._fed: list[tuple[Piece, tuple[StopKeyword, ...]]] = []  # one for each token
        self._shown: Shown = []

    @property
    def tokens(self) -> list[int]:
        """What it has written. That leaves out the start of a reply that it continues."""
        return list(self._writer.tokens)

    def so_far(self) -> Continuation:
        """The reply as its events have told it, from the start of the one that it continues."""
        message = self._continuation.as_message()
        message.ending = None
        for event in self._shown:
            message.apply(event)
        if self.ending:
            message.apply(self.ending)
        return Continuation.of(message)

    def mark(self) -> int:
        """Gives the present length, and makes a rewind to it cheap on an engine that cannot crop."""
        self._check_running()
        self._writer.mark()
        return len(self._writer.tokens)

    def rewind(self, length: int) -> None:
        """Keeps the first `length` tokens, and goes on as if the others had never been written.

        If any of their text has been shown, the next events are `Retracted` and the text that stays.
        """
        self._check_running()
        self._writer.rewind(length)
        if length == len(self._fed):
            return
        del self._fed[length:]

        self._answer, kept = self._replay()
        if kept != self._shown:
            self._show_again(kept)

    def insert(self, tokens: Iterable[int]) -> None:
        """Makes these the next tokens. They count as the model's own, also for the stop rule."""
        self._check_running()
        self._writer.insert(tokens)

    def _begin(self, answer: AnswerStream) -> None:
        self._first_stops = self._stops
        super()._begin(answer)

    def _feed(self, answer: AnswerStream, piece: Piece, stops: tuple[StopKeyword, ...]) -> None:
        self._fed.append((piece, stops))
        super()._feed(answer, piece, stops)
        self._writer.note_held(answer.held_characters)

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            self._events.append(event)
            if isinstance(event, (Reasoning, Text)):
                self._shown.append(event)

    def _replay(self) -> tuple[AnswerStream, Shown]:
        """An answer stream that has seen just the recorded pieces, and the events that it gave."""
        answer = AnswerStream(self._writer.splitter(), self._first_stops)
        events = answer.resume(self._continuation.text, self._continuation.ending)
        for piece, stops in self._fed:
            answer.set_stops(stops)
            events += answer.feed(piece)
        return answer, events

    def _show_again(self, kept: Shown) -> None:
        self._shown = kept
        reply = self.so_far()
        self._events.append(Retracted())
        if reply.reasoning:
            self._events.append(Reasoning(reply.reasoning))
        if reply.text:
            self._events.append(Text(reply.text))

    def _check_running(self) -> None:
        if self.ending:
            raise RuntimeError("the generation has ended")
