"""What every loaded model does, whether it runs here or on a server."""

from __future__ import annotations

import os
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from backend.chat.chat import Chat
from backend.chat.message import Message
from backend.chat.parts import Attachment
from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.files import well_formed
from backend.generation.request import Request, request_for
from backend.loading.defaults import settings_in_effect
from backend.loading.info import ModelInfo
from backend.runtime.reply import Reply

if TYPE_CHECKING:  # the window starts sooner without the reply loop
    from backend.generation.generation import Generation
    from backend.generation.inspection import Inspection

FileToAttach = str | os.PathLike[str] | Attachment


class Model(ABC):
    """Made by `load_model`. It writes one reply at a time."""

    def __init__(self, info: ModelInfo) -> None:
        self.info = info
        self._last_reply: Reply | None = None
        self._start_lock = threading.Lock()  # so that two threads cannot both begin the latest reply

    def reply(
        self,
        chat: Chat,
        text: str | None = None,
        *,
        raw: bool = False,
        attachments: Iterable[FileToAttach] | None = None,
    ) -> Reply:
        """Adds a message and a reply to the chat. With no text or files, it answers the chat's last message.

        If that is itself a reply, the new one becomes its alternative. `raw` skips the chat
        template. A message that cannot be sent raises `CaesuraError` and leaves the chat as it was.
        """
        files = _read_attachments(attachments or ())
        if files and text is None:
            text = ""

        history = chat.messages
        if text is not None:
            history.append(Message(role="user", text=well_formed(text), attachments=files))
        elif history and history[-1].role == "assistant":
            history.pop()

        with self._start_lock:
            generation = self.generate(_request_in(chat, history, raw))
            if self._is_writing_one_of(history):
                # Only now that the message is accepted may that reply be cancelled. It then gives up the
                # text that it held back, which belongs in the prompt.
                self._cancel_last_reply()
                generation = self.generate(_request_in(chat, history, raw))
            if text is None:
                chat.current_id = history[-1].id
            else:
                chat.add("user", text, files)
            return self._start_reply(generation, chat.add("assistant"), raw)

    def resume(self, chat: Chat) -> Reply:
        """Goes on with the chat's last reply, in the same message, past whatever ended it."""
        messages = chat.messages
        if not messages or messages[-1].role != "assistant":
            raise CaesuraError("There is no reply to continue; ask for one first.")
        *history, message = messages

        with self._start_lock:
            if self._last_reply and self._last_reply.message is message:
                self._cancel_last_reply()  # first, as the text that it holds back is to be continued too
            generation = self.generate(_request_in(chat, history, message.raw, message))
            return self._start_reply(generation, message, message.raw)

    def unload(self) -> None:
        """Gives the model's memory back. It cannot reply afterwards."""
        with self._start_lock:
            self._cancel_last_reply()
            self._last_reply = None

    # The rest serves Caesura's own front ends, and is not public.

    @abstractmethod
    def generate(self, request: Request) -> Generation:
        """Unlike `reply`, it changes no chat and cancels nothing. A request that cannot be met raises."""

    @property
    def most_guests(self) -> int:
        """How many requests of other programs it can write at once, each iterated by its own thread."""
        return 1

    @property
    def draft_failure(self) -> str:
        """Why replies have had to go on without the draft model, if they have."""
        return ""

    def unmet_settings(self, settings: Settings) -> list[str]:
        """A sentence for each way of steering that is set, and that this model cannot follow."""
        return []

    def read_ahead(self, chat: Chat) -> Iterator[None]:
        """Prepares for the chat's draft, a short step at a time. To stop it, stop iterating."""
        return iter(())

    @abstractmethod
    def count_tokens(self, text: str) -> int: ...

    @abstractmethod
    def tokens_in_use(self, chat: Chat) -> int:
        """How much of the context the next prompt takes before its message."""

    @abstractmethod
    def prompt_of(self, chat: Chat) -> tuple[str, bool]:
        """What the chat's last reply was written from, and whether that is certain."""

    @abstractmethod
    def inspect(self, chat: Chat) -> Iterator[Inspection | None]:
        """Scores the chat's last reply. It gives None after each short step, and then the result."""

    def _in_effect(self, settings: Settings) -> Settings:
        return settings_in_effect(self.info.reasoning.applied_to(settings), self.info)

    def _accepted(self, request: Request) -> Request:
        """The request with the model's defaults filled in. One that asks nothing is refused."""
        if not _awaits_reply(request):
            raise CaesuraError("There is no message to reply to; type one first.")
        sets_reasoning = request.settings.reasoning is not None
        return replace(request, settings=self._in_effect(request.settings), sets_reasoning=sets_reasoning)

    def _request_of_last_reply(self, chat: Chat) -> Request:
        """It has the settings that the reply had, and the reply as its continuation."""
        *history, message = chat.messages
        settings = replace(message.settings or chat.settings, stops=())
        return self._accepted(request_for(history, settings, chat.id, message.raw, message, chat.tools))

    def _start_reply(self, generation: Generation, message: Message, raw: bool) -> Reply:
        self._cancel_last_reply()
        message.model = self.info.name
        message.raw = raw
        self._last_reply = Reply(generation, message)
        return self._last_reply

    def _is_writing_one_of(self, messages: list[Message]) -> bool:
        last = self._last_reply.message if self._last_reply else None
        return last is not None and last.is_unfinished and any(message is last for message in messages)

    def _cancel_last_reply(self) -> None:
        if self._last_reply:
            self._last_reply.end_now()


def _request_in(chat: Chat, history: list[Message], raw: bool, continued: Message | None = None) -> Request:
    return request_for(history, chat.settings, chat.id, raw, continued, chat.tools)


def _awaits_reply(request: Request) -> bool:
    if not request.turns or request.turns[-1].role == "assistant":
        return False
    last = request.turns[-1]
    return bool(last.results or (last.content if request.raw else last.content.strip()))


def _read_attachments(files: Iterable[FileToAttach]) -> tuple[Attachment, ...]:
    """Whatever a file holds that the model will not get is reported as a warning."""
    if isinstance(files, str | os.PathLike):  # one path, whose letters must not be taken for paths
        files = [files]
    attachments = []
    for file in files:
        if isinstance(file, Attachment):
            attachments.append(file)
            continue
        from backend.documents import read_attachment

        reading = read_attachment(Path(file))
        for note in reading.notes:
            warnings.warn(note, stacklevel=3)
        attachments.append(reading.attachment)
    return tuple(attachments)
