"""The way from a local writer to what is shown, for a reply of which no token is ever taken back."""

from backend.chat.events import Finished, FinishReason
from backend.generation.answer import AnswerStream, Shown
from backend.generation.token_writer import TokenWriter
from backend.generation.writer import Piece


class Unsteered:
    """Its methods give the events that may now be shown. `Steering` has the same ones."""

    def __init__(self, writer: TokenWriter) -> None:
        self.is_stuck = False  # at an avoided phrase with no way round, so the reply must end
        self.tokens_taken_back = 0
        self._writer = writer
        self._stream: AnswerStream

    @property
    def ahead(self) -> AnswerStream:
        """A stream that has had all the pieces so far."""
        return self._stream

    def begin(self, stream: AnswerStream) -> None:
        """`stream` is the one whose events are shown. It has had the reply that is being continued."""
        self._stream = stream

    def take(self, piece: Piece) -> Shown:
        """Is given each piece that the writer has drawn."""
        return self._stream.feed(piece)

    def put_in(self, text: str) -> Shown:
        """Writes for the model. Markers in the text become their tokens."""
        self._add_tokens_of(text)
        return self._stream.feed(Piece(text))

    def go_on_after(self, reason: FinishReason) -> Shown | None:
        """The writer has come to an end. None means that the reply does end there."""
        return None

    def finish(self) -> Shown:
        return []

    def noted_in(self, ending: Finished) -> Finished:
        return ending

    def _add_tokens_of(self, text: str) -> None:
        self._writer.manuscript.put_in(self._writer.vocabulary.encode_following(text))
