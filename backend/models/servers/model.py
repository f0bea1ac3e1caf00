"""A model on a server. It gives text, so it joins the reply loop at the reasoning split."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

from backend.chat.chat import Chat
from backend.chat.events import FinishReason
from backend.chat.message import Message
from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.files import well_formed
from backend.generation.formats import RawFormat, alternating_turns
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.writer import Piece, Pieces
from backend.models.info import ModelInfo
from backend.models.model import Model
from backend.models.servers.client import Client, TooLongError
from backend.models.servers.dialects import dialect_of
from backend.stops.keyword import StopKeyword

_USUAL_CONTEXT, _LONGEST_CONTEXT = 32_768, 10_000_000
_BYTES_A_TOKEN, _PROMPT_SHARE = 3.5, 0.8


def context_of(model: dict[str, Any]) -> int:
    details = model["meta"] if isinstance(model.get("meta"), dict) else {}
    stated = (
        model.get("max_model_len"),
        model.get("context_length"),
        details.get("n_ctx"),
        details.get("n_ctx_train"),
    )
    return next(
        (min(length, _LONGEST_CONTEXT) for length in stated if isinstance(length, int) and length >= 16), 0
    )


class ServerModel(Model):
    def __init__(self, name: str) -> None:
        address, _, self._id = name.partition("#")
        self._client = client = Client(address)
        listed = {model["id"]: model for model in client.models()}
        if self._id not in listed:
            others = ", ".join(list(listed)[:5]) or "another server"
            raise CaesuraError(f"{client.host} has no model called {self._id}; choose from {others}.")
        self._dialect, context = dialect_of(listed[self._id]), context_of(listed[self._id])
        info = ModelInfo(
            name=name,
            device="server",
            int8=False,
            float_format="",
            engine="server",
            weight_bytes=0,
            context_length=context or _USUAL_CONTEXT,
            max_context_length=context or _LONGEST_CONTEXT,
            defaults=Settings(),
            server=client.host,
            leaves_computer=not client.is_local,
            repetition_note=self._dialect.repetition_note,
        )
        super().__init__(info)

    def count_tokens(self, text: str) -> int:
        """An estimate: nothing is sent before the user sends it."""
        return round(len(well_formed(text).encode()) / _BYTES_A_TOKEN)

    def tokens_in_use(self, chat: Chat) -> int:
        messages = chat.messages
        kept = messages[self._dropped(messages, self._in_effect(chat.settings)) :]
        return sum(
            map(self.count_tokens, [chat.settings.system_prompt, *(message.content for message in kept)])
        )

    def prompt_of(self, chat: Chat) -> tuple[str, bool]:
        history, message, settings = self._as_written(chat)
        body = self._writer(history, settings, message.raw, None).body
        return json.dumps(body, indent=2, ensure_ascii=False), message.model == self.info.name

    def inspect(self, chat: Chat) -> Iterator[None]:
        raise CaesuraError(
            "The inspector needs a model on this computer; load one, or switch the inspector off."
        )

    def _dropped(self, history: list[Message], settings: Settings) -> int:
        room = _PROMPT_SHARE * (settings.context_length or 0) - self.count_tokens(settings.system_prompt)
        first = len(history)
        for index in reversed(range(len(history))):
            if (room := room - self.count_tokens(history[index].content)) < 0 and first < len(history):
                return first
            first = index if history[index].role == "user" else first
        return 0

    def _writer(
        self, history: list[Message], settings: Settings, raw: bool, continued: Message | None
    ) -> "_ServerWriter":
        written, first = continued.full_text if continued else "", self._dropped(history, settings)
        starts = [index for index, message in enumerate(history) if index > first and message.role == "user"]
        body_from = partial(self._body, history, settings, raw, written)
        return _ServerWriter(self._client, body_from, [first, *starts], settings, written)

    def _body(
        self, history: list[Message], settings: Settings, raw: bool, written: str, dropped: int
    ) -> dict[str, Any]:
        turns = alternating_turns(history[dropped:], str)
        body = {
            "model": self._id,
            "stream": True,
            "stream_options": {"include_usage": True},
        } | self._dialect.fields(settings)
        if raw:
            body["prompt"] = RawFormat().render(settings.system_prompt, turns, None) + written
        else:
            system = (
                [{"role": "system", "content": settings.system_prompt}]
                if settings.system_prompt.strip()
                else []
            )
            body["messages"] = [
                *system,
                *turns,
                *([{"role": "assistant", "content": written}] if written else []),
            ]
            body |= self._dialect.to_continue if written else {}
        return body


class _ServerWriter:
    own_stops: tuple[StopKeyword, ...] = ()
    engine_name = "server"

    def __init__(
        self,
        client: Client,
        body_from: Callable[[int], dict[str, Any]],
        starts: list[int],
        settings: Settings,
        written: str,
    ) -> None:
        self.body, self.settings, self.dropped_messages = body_from(starts[0]), settings, starts[0]
        self._body_from, self._starts = body_from, starts
        self.prompt_tokens = self.reply_tokens = 0
        self._client, self._written = client, written

    def splitter(self) -> ReasoningSplitter | None:
        return None if "prompt" in self.body or self._written else ReasoningSplitter()

    def write(self, cancelled: threading.Event) -> Pieces:
        """The size of the prompt is a guess, so a server that finds it too long gets the later half."""
        while len(self._starts) > 1:
            with suppress(TooLongError):
                yield from self._stream(cancelled)
                return
            self._starts = self._starts[len(self._starts) // 2 :]
            self.body, self.dropped_messages = self._body_from(self._starts[0]), self._starts[0]
        yield from self._stream(cancelled)

    def _stream(self, cancelled: threading.Event) -> Pieces:
        path, reason = "/completions" if "prompt" in self.body else "/chat/completions", None
        echo: str | None = "" if self._written and "messages" in self.body else None
        with closing(self._client.stream(path, self.body, cancelled)) as events:
            for event in events:
                text, thought, ending = self._read(event)
                if thought:
                    yield Piece(thought, "reasoning")
                # Asked to continue a message, some servers first send it back.
                if echo is not None and text:
                    echo += text
                    is_decided = len(echo) >= len(self._written) or not self._written.startswith(echo)
                    text, echo = (echo.removeprefix(self._written), None) if is_decided else ("", echo)
                if text:
                    yield Piece(text)
                reason = reason or ending
        if not cancelled.is_set():
            if not reason:
                raise self._client.dropped()
            if reason in ("abort", "error", "content_filter"):
                raise CaesuraError(f"{self._client.host} ended the reply early ({reason}); try again.")
            if echo and echo != self._written.rstrip():
                yield Piece(echo)
            yield FinishReason.LENGTH if reason == "length" else FinishReason.END_OF_TURN

    def _read(self, event: dict[str, Any]) -> tuple[str, str, object]:
        """Counts its tokens, and gives its text, its reasoning and the ending that it names."""
        try:
            choice, usage = (event.get("choices") or [{}])[0], event.get("usage") or {}
            delta = choice.get("delta") or {}
            text = well_formed(delta.get("content") or choice.get("text") or "")
            thought = well_formed(delta.get("reasoning_content") or delta.get("reasoning") or "")
            self.reply_tokens = int(
                usage.get("completion_tokens") or self.reply_tokens + bool(text or thought)
            )
            self.prompt_tokens = int(usage.get("prompt_tokens") or self.prompt_tokens)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise CaesuraError(
                f"{self._client.host} sent something that Caesura cannot read; try again."
            ) from error
        return text, thought, choice.get("finish_reason") or event.get("done")
