"""A loaded model, and the call that loads one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from backend.chat.chat import Chat
from backend.chat.message import Message
from backend.engines.protocol import keep_common_prefix
from backend.errors import CaesuraError
from backend.files import well_formed
from backend.generation.formats import PlainFormat, PromptFormat, RawFormat, TemplateFormat
from backend.generation.prompt import MessageTooLongError, fit_prompt
from backend.generation.reply import Reply, Request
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
        self.info = parts.info
        self._engine = parts.engine
        self._vocabulary = parts.vocabulary
        self._end_tokens = parts.end_tokens
        self._format: PromptFormat = PlainFormat()
        self._cancel_last_reply: Callable[[], None] = lambda: None
        if parts.vocabulary.tokenizer.chat_template:
            self._format = template = TemplateFormat(parts.vocabulary)
            self._end_tokens |= token_set(template.closing_token())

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

        # Replies share one cache, so an unfinished one must not go on after this one has begun.
        self._cancel_last_reply()
        if text is None:
            chat.current_id = history[-1].id
        else:
            chat.add("user", text)
        message = chat.add("assistant")
        message.model, message.settings, message.raw = self.info.name, request.settings, raw
        reply = Reply(self._engine, self._vocabulary, request, message)
        self._cancel_last_reply = request.cancelled.set
        return reply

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

    def _request(self, chat: Chat, history: list[Message], raw: bool) -> Request:
        if not history or history[-1].role != "user" or not history[-1].text.strip():
            raise CaesuraError("There is no message to reply to; type one first.")
        settings = settings_in_effect(chat.settings, self.info)
        longest = self.info.max_context_length
        context_length = settings.context_length or longest
        prompt_format = RawFormat() if raw else self._format
        try:
            prompt = fit_prompt(history, settings, context_length, prompt_format, self._vocabulary)
        except MessageTooLongError as cause:
            way_out = "shorten it" + (" or raise the context length" if context_length < longest else "")
            raise CaesuraError(f"{cause}; {way_out}.") from None
        end_tokens = self._end_tokens | set(settings.stop_tokens)
        return Request(history, prompt, settings, end_tokens, prompt_format.stops, raw, self.speculate)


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
