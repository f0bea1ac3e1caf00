"""What is set for the answer and not for the reasoning: its first words, and its schema."""

from backend.errors import InvalidSettingError
from backend.generation.request import Continuation
from backend.generation.steering.joining import JoinRule, split_start
from backend.generation.steering.shape import ShapeRule
from backend.generation.token_writer import TokenWriter


class Opening:
    """Whether a model will reason first cannot be known. So this waits for its first answer token, which
    is then taken back.
    """

    def __init__(self, writer: TokenWriter, continuation: Continuation) -> None:
        """Refuses a schema that cannot be met, before anything is added to a chat."""
        settings = writer.settings
        written = continuation.full_text
        self.start = "" if written else settings.start_with
        self._writer = writer
        self._shape: ShapeRule | None = None

        if settings.schema is not None:
            self._shape = ShapeRule(settings.schema, writer.vocabulary, writer.end_tokens)
            if not self._shape.can_begin_with(written or self.start):
                raise _does_not_fit(is_continued=bool(written))
        if self.start:
            _ = writer.vocabulary.pieces  # listing them takes a moment, which must not fall inside the reply
        self._written = written
        self.is_awaited = not written and bool(self.start or self._shape)

    def resume(self) -> None:
        """For an answer that has begun already, only the schema is left to apply."""
        if self._written and self._shape:
            self._shape.begin_with(self._written)
            self._writer.manuscript.add_rule(self._shape)

    def apply(self, marker: str, space: str) -> None:
        """The arguments are what the model had written before its answer, in the tokens taken back."""
        self.is_awaited = False
        vocabulary = self._writer.vocabulary
        manuscript = self._writer.manuscript
        if self._shape or self.start[0].isspace():
            space = ""

        start = split_start(space + self.start, vocabulary)
        self._writer.put_in(vocabulary.as_text(marker))
        manuscript.put_in(start.fixed, unspelled=len(start.tail_text))
        if self._shape:
            self._shape.begin_with(self.start.removesuffix(start.tail_text))
        manuscript.add_rule(JoinRule(start.tail, vocabulary, self._shape))


def _does_not_fit(is_continued: bool) -> InvalidSettingError:
    if is_continued:
        return InvalidSettingError(
            "The answer so far does not fit the schema; retry it, or remove the schema."
        )
    return InvalidSettingError(
        "The start does not fit the schema, or has a blank line or two spaces between its values; "
        "change the start or the schema."
    )
