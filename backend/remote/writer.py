"""Writes a reply on a server. That gives text and no tokens, so it joins the flow at the output grammar."""

import threading
from collections.abc import Generator
from contextlib import closing

from backend.chat.events import FinishReason, Retracted
from backend.errors import CaesuraError, WayOut
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.request import Request
from backend.generation.writer import Piece, Pieces
from backend.remote.chunks import Chunk
from backend.remote.client import Client
from backend.remote.failures import MaxTokensRefusedError, TooLongError, connection_broke
from backend.remote.opened_reasoning import OpenedReasoning
from backend.remote.request_body import BodyBuilder, first_turn_that_fits
from backend.stops.keyword import StopKeyword

_FINISH_REASONS = {"length": FinishReason.LENGTH, "model_length": FinishReason.CONTEXT_FULL}
_FAILED = ("abort", "error", "content_filter")
_Stream = Generator[Piece | Retracted, None, FinishReason]


class ServerWriter:
    format_stops: tuple[StopKeyword, ...] = ()
    engine_name = "server"

    def __init__(
        self, client: Client, bodies: BodyBuilder, request: Request, reasoning: OpenedReasoning | None
    ) -> None:
        self.settings = request.settings
        self.prompt_tokens = 0
        self.cached_tokens = 0
        self.reply_tokens = 0
        self.dropped_messages = first_turn_that_fits(request)
        self._client = client
        self._bodies = bodies
        self._request = request
        self._body = bodies.build(request, self.dropped_messages)
        self._written = request.continuation.full_text if request.continuation else ""
        self._reasoning = reasoning

    def splitter(self) -> ReasoningSplitter | None:
        if self._request.raw or self._written:
            return None
        return ReasoningSplitter(trims_end=True)

    def write(self, cancelled: threading.Event) -> Pieces:
        try:
            reason = yield from self._write_until_accepted(cancelled)
        except CaesuraError:
            yield from self._held_pieces(is_complete=False)
            raise
        yield from self._held_pieces(is_complete=reason is FinishReason.END_OF_TURN)
        if reason is not FinishReason.CANCELLED:
            yield reason

    def _write_until_accepted(self, cancelled: threading.Event) -> _Stream:
        """Sends the request again, changed, while the server refuses it for a cause that we can mend."""
        while True:
            try:
                return (yield from self._stream(cancelled))
            except TooLongError:
                if self.reply_tokens or not self._later_questions():
                    raise
                self._drop_older_half()
            except MaxTokensRefusedError:
                if "max_tokens" not in self._body:
                    raise
                self._body["max_completion_tokens"] = self._body.pop("max_tokens")

    def _later_questions(self) -> list[int]:
        """The turns at which a shorter prompt could start."""
        turns = self._request.turns
        later = range(self.dropped_messages + 1, len(turns))
        return [index for index in later if turns[index].role == "user"]

    def _drop_older_half(self) -> None:
        starts = [self.dropped_messages, *self._later_questions()]
        self.dropped_messages = starts[len(starts) // 2]
        self._body = self._bodies.build(self._request, self.dropped_messages)

    def _stream(self, cancelled: threading.Event) -> _Stream:
        is_raw = self._request.raw
        path = "/completions" if is_raw else "/chat/completions"
        echo = _Echo("" if is_raw else self._written)
        finish_reason = ""
        has_end_mark = False
        with closing(self._client.stream(path, self._body, cancelled)) as chunks:
            for chunk in chunks:
                if self._is_past_the_limit(chunk):
                    finish_reason = "length"
                    break
                self._count(chunk)
                for piece in chunk.pieces:
                    yield from self._pass_on(echo.without(piece))
                if self._reasoning:
                    yield from self._reasoning.due()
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

    def _held_pieces(self, is_complete: bool) -> list[Piece | Retracted]:
        return self._reasoning.finish(is_complete) if self._reasoning else []

    def _is_past_the_limit(self, chunk: Chunk) -> bool:
        """Some servers call themselves OpenAI, yet ignore its newer field for the length."""
        limit = self._body.get("max_completion_tokens")
        return bool(limit and chunk.pieces and self.reply_tokens >= limit)

    def _count(self, chunk: Chunk) -> None:
        """Until the server gives its own counts, each chunk with text is taken for one token."""
        if chunk.reply_tokens:
            self.reply_tokens = chunk.reply_tokens
        elif chunk.pieces:
            self.reply_tokens += 1
        if chunk.prompt_tokens:
            self.prompt_tokens = chunk.prompt_tokens
            self.cached_tokens = chunk.cached_tokens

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
