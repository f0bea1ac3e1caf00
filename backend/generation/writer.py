"""What a generation asks of whatever writes its text: a local engine, or a server."""

import threading
from collections.abc import Generator
from typing import Literal, NamedTuple, Protocol

from backend.chat.events import CallBegun, Called, FinishReason, PromptProgress, Retracted, Scored
from backend.chat.settings import Settings
from backend.generation.cutting import Cut
from backend.generation.reasoning import ReasoningSplitter
from backend.stops.keyword import StopKeyword

PieceKind = Literal["text", "special", "reasoning"]


class Piece(NamedTuple):
    """One token's text. A special token gives its spelling, which is not shown."""

    text: str
    kind: PieceKind = "text"
    arrived: float = 0.0  # by `time.perf_counter`, if it may have waited on its way here
    ends_in_character: bool = False  # the token has only the first bytes of its last character
    score: Scored | None = None  # if the request asks for them


class EndToken:
    """The model ended its turn with a token. That has no text, but it took a step like any other."""


# A server finds the calls and scores the tokens itself, so its writer gives those as events.
Written = PromptProgress | Piece | EndToken | Retracted | CallBegun | Called | Scored | FinishReason
Pieces = Generator[Written, None, None]


class Writer(Protocol):
    settings: Settings  # with the model's defaults filled in
    format_stops: tuple[StopKeyword, ...]  # the keywords that the prompt's format needs, beside the user's
    engine_name: str
    prompt_tokens: int
    cached_tokens: int  # of the prompt's, those that were not read again
    cut: Cut  # the turns that the prompt leaves out

    @property
    def reply_tokens(self) -> int: ...

    def splitter(self) -> ReasoningSplitter | None:
        """A new one, ready for the first piece. None makes all text the answer, as it is."""

    def write(self, cancelled: threading.Event) -> Pieces:
        """Ends with a `FinishReason` or an `EndToken`, unless it is cancelled."""
