"""The gate between a local writer and what is shown. `Steering` is the one that can turn tokens back."""

from typing import Protocol

from backend.chat.events import Finished, FinishReason
from backend.generation.answer import AnswerStream, Shown
from backend.generation.token_writer import TokenWriter
from backend.generation.writer import Piece


class Gate(Protocol):
    """Its methods give the events that may now be shown."""

    end_reason: FinishReason | None  # is set when the reply has to end
    tokens_taken_back: int

    @property
    def ahead(self) -> AnswerStream:
        """A stream that has had all the pieces so far, shown or not."""

    @property
    def has_done_its_work(self) -> bool:
        """Whether an `OpenGate` can take its place from here on."""

    def begin(self, stream: AnswerStream) -> None:
        """`stream` is the one whose events are shown. It has had the reply that is being continued."""

    def take(self, piece: Piece) -> Shown:
        """Is given each piece that the writer has drawn."""

    def put_in(self, text: str) -> Shown:
        """Writes for the model. Markers in the text become their tokens."""

    def reach_end(self, reason: FinishReason) -> Shown:
        """The writer has come to an end. Unless this sets `end_reason`, it has been sent on."""

    def finish(self) -> Shown:
        """Gives what was held back."""

    def noted_in(self, ending: Finished) -> Finished:
        """The ending, with what the gate has to add."""


class OpenGate:
    """Lets each piece through at once."""

    def __init__(self, writer: TokenWriter) -> None:
        self.end_reason: FinishReason | None = None
        self.tokens_taken_back = 0
        self.has_done_its_work = False
        self.ahead: AnswerStream
        self._writer = writer

    def begin(self, stream: AnswerStream) -> None:
        self.ahead = stream

    def take(self, piece: Piece) -> Shown:
        return self.ahead.feed(piece)

    def put_in(self, text: str) -> Shown:
        self._writer.put_in(text)
        return self.ahead.feed(Piece(text))

    def reach_end(self, reason: FinishReason) -> Shown:
        self.end_reason = reason
        return []

    def finish(self) -> Shown:
        return []

    def noted_in(self, ending: Finished) -> Finished:
        return ending
