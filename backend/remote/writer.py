"""Writes a reply on a server. That gives text, so it joins the reply loop at the reasoning split."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from backend.chat.events import FinishReason, Retracted
from backend.chat.settings import Settings
from backend.errors import CaesuraError, WayOut
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.writer import Piece, Pieces
from backend.remote.chunks import Chunk
from backend.remote.client import Client
from backend.remote.failures import MaxTokensRefusedError, TooLongError, connection_broke
from backend.remote.opened_reasoning import OpenedReasoning
from backend.stops.keyword import StopKeyword

_FINISH_REASONS = {"length": FinishReason.LENGTH, "model_length": FinishReason.CONTEXT_FULL}
_FAILED = ("abort", "error", "content_filter")
_Stream = Generator[Piece | Retracted, None, FinishReason]


class ServerWriter:
    """`body_from` makes the request that begins at a message; `starts` are those at which it may begin.

    `written` is the text of a message that is being continued.
    """

    own_stops: tuple[StopKeyword, ...] = ()
    engine_name = "server"

    def __init__(
        self,
        client: Client,
        body_from: Callable[[int], dict[str, Any]],
        starts: list[int],
        settings: Settings,
        written: str,
        reasoning: OpenedReasoning | None,
    ) -> None:
        self.settings = settings
        self.dropped_messages = starts[0]
        self.body = body_from(starts[0])
        self.prompt_tokens = 0
        self.reply_tokens = 0
        self._client = client
        self._body_from = body_from
        self._starts = starts
        self._written = written
        self._reasoning = reasoning
        self._is_raw = "prompt" in self.body

    def splitter(self) -> ReasoningSplitter | None:
        return None if self._is_raw or self._written else ReasoningSplitter(trims_end=True)

    def write(self, cancelled: threading.Event) -> Pieces:
        reasoning = self._reasoning
        try:
            reason = yield from self._write_until_accepted(cancelled)
        except CaesuraError:
            yield from reasoning.finish(is_complete=False) if reasoning else ()
            raise
        yield from reasoning.finish(is_complete=reason is FinishReason.END_OF_TURN) if reasoning else ()
        if reason is not FinishReason.CANCELLED:
            yield reason

    def _write_until_accepted(self, cancelled: threading.Event) -> _Stream:
        """Sends the request again, changed, while the server refuses it for a cause that we can mend."""
        while True:
            try:
                return (yield from self._stream(cancelled))
            except TooLongError:
                if self.reply_tokens or len(self._starts) == 1:
                    raise
                self._drop_older_half()
            except MaxTokensRefusedError:
                if "max_tokens" not in self.body:
                    raise
                self.body["max_completion_tokens"] = self.body.pop("max_tokens")

    def _drop_older_half(self) -> None:
        self._starts = self._starts[len(self._starts) // 2 :]
        self.dropped_messages = self._starts[0]
        self.body = self._body_from(self.dropped_messages)

    def _stream(self, cancelled: threading.Event) -> _Stream:
        path = "/completions" if self._is_raw else "/chat/completions"
        echo = _Echo("" if self._is_raw else self._written)
        finish_reason = ""
        has_end_mark = False
        with closing(self._client.stream(path, self.body, cancelled)) as chunks:
            for chunk in chunks:
                if self._is_past_the_limit(chunk):
                    finish_reason = "length"
                    break
                self._count(chunk)
                for piece in chunk.pieces:
                    yield from self._pass_on(echo.without(piece))
                yield from self._reasoning.due() if self._reasoning else ()
                finish_reason = finish_reason or chunk.finish_reason
                has_end_mark |= chunk.is_last
        if cancelled.is_set():
            return FinishReason.CANCELLED
        self._check_ending(finish_reason, has_end_mark)
        yield from self._pass_on(Piece(echo.rest()))
        return _FINISH_REASONS.get(finish_reason, FinishReason.END_OF_TURN)

    def _pass_on(self, piece: Piece) -> list[Piece | Retracted]:
        if not piece.text:
            return []
        return self._reasoning.feed(piece) if self._reasoning else [piece]

    def _is_past_the_limit(self, chunk: Chunk) -> bool:
        """Some servers call themselves OpenAI, yet ignore its newer field for the length."""
        limit = self.body.get("max_completion_tokens")
        return bool(limit and chunk.pieces and self.reply_tokens >= limit)

    def _count(self, chunk: Chunk) -> None:
        """Until the server gives its own counts, each chunk with text is taken for one token."""
        self.reply_tokens = chunk.reply_tokens or self.reply_tokens + bool(chunk.pieces)
        self.prompt_tokens = chunk.prompt_tokens or self.prompt_tokens

    def _check_ending(self, finish_reason: str, has_end_mark: bool) -> None:
        server = self._client.name
        if finish_reason in _FAILED:
            raise CaesuraError(
                f"{server} ended the reply early ({finish_reason}); try again.", way_out=WayOut.TRY_AGAIN
            )
        if not finish_reason and not has_end_mark:
            raise connection_broke(server)
        if not finish_reason and not self.reply_tokens:
            raise CaesuraError(
                f"{server} ended without a reply or a reason; look at its log, or try again.",
                way_out=WayOut.TRY_AGAIN,
            )


class _Echo:
    """Asked to continue a message, some servers first send it back."""

    def __init__(self, written: str) -> None:
        self._written = written
        self._held = ""
        self._is_over = not written

    def without(self, piece: Piece) -> Piece:
        if self._is_over or piece.kind != "text":
            return piece
        self._held += piece.text
        if len(self._held) < len(self._written) and self._written.startswith(self._held):
            return piece._replace(text="")
        self._is_over = True
        return piece._replace(text=self._held.removeprefix(self._written))

    def rest(self) -> str:
        """What was held back because it looked like the start of an echo."""
        return "" if self._is_over or self._held == self._written.rstrip() else self._held
