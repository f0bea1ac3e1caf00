"""A loaded model, and the call that loads one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from backend.chat.chat import Chat
from backend.chat.message import Message
from backend.engines.protocol import Engine, keep_common_prefix
from backend.errors import CaesuraError
from backend.files import well_formed
from backend.generation.continuation import continuing
from backend.generation.formats import PlainFormat, PromptFormat, RawFormat, TemplateFormat
from backend.generation.prompt import MessageTooLongError, fit_prompt
from backend.generation.reply import Reply
from backend.generation.token_writer import Request, TokenWriter
from backend.models.defaults import settings_in_effect, token_set
from backend.models.info import LoadedParts
from backend.models.locate import canonical_name, locate
from backend.models.progress import LoadProgress, Reporter

# Steps are this much shorter than a reply's, so that Send hardly waits for one.
_READ_AHEAD_STEPS = 6


class Model:
    """Made by `load_model`. It writes one reply at a time."""

    def __init__(self, parts: LoadedParts, speculate: bool = True) -> None:
        self.speculate = speculate  # not public; measurements turn it off
        self._loaded: Engine | None = parts.engine
        self._release_memory = parts.release_memory
        self._vocabulary = vocabulary = parts.vocabulary
        self._format: PromptFormat = PlainFormat()
        self._last: tuple[Reply, TokenWriter] | None = None
        end_tokens, defaults = parts.end_tokens, parts.info.defaults
        if vocabulary.tokenizer.chat_template:
            self._format = template = TemplateFormat(vocabulary)
            end_tokens |= token_set(template.closing_token())
            defaults = replace(defaults, reasoning=template.reasons_by_default())
        spellings = {
            token: vocabulary.decode([token]) for token in end_tokens if token >= 0
        } | vocabulary.special
        self.info = replace(parts.info, defaults=defaults, end_tokens=end_tokens, special_tokens=spellings)

    def reply(self, chat: Chat, text: str | None = None, *, raw: bool = False) -> Reply:
        """Adds `text` and a reply to the chat. Without `text`, it answers the chat's last message.

        If that is itself a reply, the new one becomes its alternative. `raw` skips the chat
        template. A message that cannot be sent raises `CaesuraError` and leaves the chat as it was.
        """
        history = chat.messages
        if text is not None:
            history.append(Message(role="user", text=well_formed(text)))
        elif history and history[-1].role == "assistant":
            history.pop()
        request = self._request(chat, history, raw)
        if text is None:
            chat.current_id = history[-1].id
        else:
            chat.add("user", text)
        return self._start(request, chat.add("assistant"))

    def resume(self, chat: Chat) -> Reply:
        """Goes on with the chat's last reply, in the same message, past whatever ended it."""
        *history, message = chat.messages or [Message(role="user")]
        if message.role != "assistant":
            raise CaesuraError("There is no reply to continue; ask for one first.")
        request = self._with_written(self._request(chat, history, message.raw), message)
        if len(request.prompt.tokens) + len(request.written) >= (request.settings.context_length or 0):
            shorter = self._request(chat, history, message.raw, reserved=len(request.written) + 1)
            request = self._with_written(shorter, message)
        return self._start(request, message)

    def unload(self) -> None:
        """Gives the model's memory back. It cannot reply afterwards."""
        self._cancel_last_reply()
        self._loaded = self._last = None
        self._release_memory()

    def read_ahead(self, chat: Chat) -> Iterator[None]:
        """Reads the chat and its draft into the cache, a short step at a time, while the user types.

        Not public. The caller stops it by no longer iterating.
        """
        engine = self._engine
        # What follows the draft changes with the next key, so such a cache would start again each time.
        if not engine.can_crop:
            return
        with suppress(CaesuraError):  # sending the message will say what is wrong
            draft = Message(role="user", text=well_formed(chat.draft))
            tokens = self._request(chat, [*chat.messages, draft], raw=False).prompt.tokens
            self._cancel_last_reply()
            step = max(1, engine.prompt_step // _READ_AHEAD_STEPS)
            for first in range(keep_common_prefix(engine, tokens), len(tokens) - 1, step):
                yield
                engine.extend(tokens[first : min(first + step, len(tokens) - 1)])

    @property
    def _engine(self) -> Engine:
        if self._loaded is None:
            raise CaesuraError(f"{self.info.name} has been unloaded; load it again.")
        return self._loaded

    def _start(self, request: Request, message: Message) -> Reply:
        self._cancel_last_reply()
        message.model, message.raw = self.info.name, request.raw
        writer = TokenWriter(self._engine, self._vocabulary, request, self.speculate)
        self._last = Reply(writer, message), writer
        return self._last[0]

    def _cancel_last_reply(self) -> None:
        """Replies share one cache, so an unfinished one must not go on after another has begun."""
        if self._last:
            self._last[0].cancel()

    def _with_written(self, request: Request, message: Message) -> Request:
        """The last reply's own tokens are in the cache, and its text might be split into others."""
        if self._last:
            last, writer = self._last[0].message, self._last[1]
            is_same = (last.full_text, last.reasoning) == (message.full_text, message.reasoning)
            if is_same and last.ending and writer.request.prompt.text == request.prompt.text:
                return replace(request, prompt=writer.request.prompt, written=list(writer.tokens))
        return continuing(request, message, self._vocabulary)

    def _request(self, chat: Chat, history: list[Message], raw: bool, reserved: int = 0) -> Request:
        """`reserved` tokens of the context are taken by a reply that is being continued."""
        if not history or history[-1].role != "user" or not history[-1].text.strip():
            raise CaesuraError("There is no message to reply to; type one first.")
        _ = self._engine  # refuses before the chat is changed
        settings = settings_in_effect(chat.settings, self.info)
        longest = self.info.max_context_length
        context_length = settings.context_length or longest
        prompt_format = RawFormat() if raw else self._format
        try:
            prompt = fit_prompt(history, settings, context_length - reserved, prompt_format, self._vocabulary)
        except MessageTooLongError as cause:
            problem = (
                "The reply fills the context; send a new message" if reserved else f"{cause}; shorten it"
            )
            raise CaesuraError(
                problem + (" or raise the context length." if context_length < longest else ".")
            ) from None
        end_tokens = self.info.end_tokens | set(settings.stop_tokens)
        return Request(history, prompt, settings, end_tokens, prompt_format.stops, raw)


def load_model(
    name: str | Path,
    *,
    device: str = "auto",
    int8: bool | None = None,
    on_progress: Callable[[LoadProgress], None] | None = None,
    cancel: threading.Event | None = None,
) -> Model:
    """Loads a hub id, downloading it the first time, or a local folder.

    `int8=None` leaves the choice to Caesura. Setting `cancel` makes the call raise `CancelledError`.
    """
    report = Reporter(on_progress, cancel)
    name = canonical_name(name)
    folder = locate(name, report)
    report("load")
    from backend.models.loading import load_parts

    return Model(load_parts(folder, name, device, int8, report))
