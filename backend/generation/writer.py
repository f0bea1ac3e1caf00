"""What the reply loop asks of whatever writes the text."""

import threading
from collections.abc import Generator
from typing import Literal, NamedTuple, Protocol

from backend.chat.events import FinishReason, PromptProgress, Retracted
from backend.chat.settings import Settings
from backend.generation.reasoning import ReasoningSplitter
from backend.stops.keyword import StopKeyword

PieceKind = Literal["text", "special", "reasoning"]


class Piece(NamedTuple):
    """One token's text. A special token gives its spelling, which is not shown."""

    text: str
    kind: PieceKind = "text"
    arrived: float = 0.0  # by `time.perf_counter`, if it may have waited on its way here


Pieces = Generator[PromptProgress | Piece | Retracted | FinishReason, None, None]


class Writer(Protocol):
    settings: Settings  # with the model's defaults filled in
    own_stops: tuple[StopKeyword, ...]
    engine_name: str
    prompt_tokens: int
    reply_tokens: int
    dropped_messages: int

    def splitter(self) -> ReasoningSplitter | None:
        """Ready for the first piece. None makes all text the answer, as it is."""

    def write(self, cancelled: threading.Event) -> Pieces:
        """Ends with the reason, unless it is cancelled."""
