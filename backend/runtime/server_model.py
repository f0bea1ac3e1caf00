"""A model on a server, and the request that it makes of a chat."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from backend.chat.chat import Chat
from backend.chat.message import Message
from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.files import well_formed
from backend.generation.formats import RawFormat, alternating_turns
from backend.loading.info import ModelInfo
from backend.remote.client import Client
from backend.remote.dialects import dialect_of
from backend.remote.listed_models import LONGEST_CONTEXT, context_of
from backend.remote.opened_reasoning import OpenedReasoning
from backend.remote.writer import ServerWriter
from backend.runtime.model import Model

_USUAL_CONTEXT = 32_768
_SMALL_CONTEXT = 4_096
_BYTES_A_TOKEN = 3.5
_PROMPT_SHARE = 0.8


class ServerModel(Model):
    def __init__(self, name: str) -> None:
        address, _, self._id = name.partition("#")
        self._client = client = Client(address)
        listed = {model["id"]: model for model in client.models()}
        if self._id not in listed:
            others = ", ".join(list(listed)[:5]) or "another server"
            raise CaesuraError(f"{client.host} has no model called {self._id}; choose from {others}.")
        self._dialect = dialect_of(listed[self._id])
        self._stated_context = context = context_of(listed[self._id])
        self._last_reasoning: dict[bool | None, OpenedReasoning] = {}  # by the reasoning switch
        info = ModelInfo(
            name=name,
            device="server",
            int8=False,
            float_format="",
            engine="server",
            weight_bytes=0,
            context_length=context or _USUAL_CONTEXT,
            max_context_length=context or LONGEST_CONTEXT,
            defaults=Settings(reasoning=True if self._dialect.reasoning_switch else None),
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
        if settings.reasoning and chat.settings.reasoning is None:  # the default, which is never sent
            settings = replace(settings, reasoning=None)
        body = self._body(history, settings, message.raw, "", self._dropped(history, settings))
        return json.dumps(body, indent=2, ensure_ascii=False), message.model == self.info.name

    def inspect(self, chat: Chat) -> Iterator[None]:
        raise CaesuraError(
            "The inspector needs a model on this computer; load one, or switch the inspector off."
        )

    def _in_effect(self, settings: Settings) -> Settings:
        """Until the user moves the reasoning switch, the server's own choice holds."""
        return replace(super()._in_effect(settings), reasoning=settings.reasoning)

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
    ) -> ServerWriter:
        written = continued.full_text if continued else ""
        first = self._dropped(history, settings)
        later = [index for index, message in enumerate(history) if index > first and message.role == "user"]
        body_from = partial(self._body, history, settings, raw, written)
        reasoning = None if raw else self._opened_reasoning(settings, continued)
        return ServerWriter(self._client, body_from, [first, *later], settings, written, reasoning)

    def _opened_reasoning(self, settings: Settings, continued: Message | None) -> OpenedReasoning | None:
        if continued and continued.full_text and continued.reasoning:
            return None  # its reasoning is over
        last = self._last_reasoning.get(settings.reasoning)
        if continued and continued.full_text:
            reasoning = OpenedReasoning("", continued.full_text)
        else:
            reasoning = OpenedReasoning(last.expected_next if last else None)
        self._last_reasoning[settings.reasoning] = reasoning
        return reasoning

    def _body(
        self, history: list[Message], settings: Settings, raw: bool, written: str, dropped: int
    ) -> dict[str, Any]:
        turns = alternating_turns(history[dropped:], str)
        body = {"model": self._id, "stream": True, "stream_options": {"include_usage": True}}
        body |= self._dialect.fields(settings, raw)
        if raw:
            prompt = RawFormat().render(settings.system_prompt, turns, None) + written
            if self._dialect.raw_needs_length:
                body.setdefault("max_tokens", self._room_after(prompt))
            return body | {"prompt": prompt}
        if settings.system_prompt.strip():
            turns.insert(0, {"role": "system", "content": settings.system_prompt})
        if written:
            turns.append({"role": "assistant", "content": written})
            body |= self._dialect.to_continue
        return body | {"messages": turns}

    def _room_after(self, prompt: str) -> int:
        """Half of what seems to be left: the prompt's size is a guess, and asking for too much is refused."""
        left = (self._stated_context or _SMALL_CONTEXT) - self.count_tokens(prompt)
        return max(left // 2, 1 if self._stated_context else _SMALL_CONTEXT // 8)
