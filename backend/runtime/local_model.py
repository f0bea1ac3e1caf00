"""A model that runs on this computer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from backend.chat.chat import Chat
from backend.chat.message import Message
from backend.chat.settings import Settings
from backend.engines.protocol import Engine, keep_common_prefix
from backend.errors import CaesuraError
from backend.files import well_formed
from backend.generation import inspection
from backend.generation.continuation import continuing
from backend.generation.formats import PlainFormat, PromptFormat, RawFormat, TemplateFormat
from backend.generation.prompt import MessageTooLongError, fit_prompt
from backend.generation.respelling import spelled_as_cached
from backend.generation.token_writer import Request, TokenWriter
from backend.loading.defaults import token_set
from backend.loading.info import LoadedParts
from backend.runtime.model import Model

# Steps are this much shorter than a reply's, so that Send hardly waits for one.
_READ_AHEAD_STEPS = 6


class LocalModel(Model):
    def __init__(self, parts: LoadedParts, speculate: bool = True) -> None:
        self.speculate = speculate  # measurements turn it off
        self._loaded: Engine | None = parts.engine
        self._release_memory = parts.release_memory
        self._vocabulary = vocabulary = parts.vocabulary
        self._format: PromptFormat = PlainFormat()
        self._last_writer: TokenWriter | None = None
        end_tokens = parts.end_tokens
        defaults = parts.info.defaults
        if vocabulary.tokenizer.chat_template:
            self._format = template = TemplateFormat(vocabulary)
            end_tokens |= token_set(template.closing_token())
            defaults = replace(defaults, reasoning=template.reasons_by_default())
        spellings = {
            token: vocabulary.decode([token]) for token in end_tokens if token >= 0
        } | vocabulary.special
        super().__init__(
            replace(
                parts.info,
                defaults=defaults,
                end_tokens=end_tokens,
                special_tokens=spellings,
                chat_template=str(vocabulary.tokenizer.chat_template or ""),
                vocabulary_size=len(vocabulary.tokenizer),
            )
        )

    def unload(self) -> None:
        super().unload()
        self._loaded = self._last_writer = None
        self._release_memory()

    def read_ahead(self, chat: Chat) -> Iterator[None]:
        engine = self._engine
        # What follows the draft changes with the next key, so such a cache would start again each time.
        if not engine.can_crop:
            return
        with suppress(CaesuraError):  # sending the message will say what is wrong
            draft = Message(role="user", text=well_formed(chat.draft), attachments=chat.draft_attachments)
            request = self._request([*chat.messages, draft], self._in_effect(chat.settings))
            tokens = request.as_cached(engine, self._vocabulary)
            self._cancel_last_reply()
            step = max(1, engine.prompt_step // _READ_AHEAD_STEPS)
            for first in range(keep_common_prefix(engine, tokens), len(tokens) - 1, step):
                yield
                engine.extend(tokens[first : min(first + step, len(tokens) - 1)])

    def count_tokens(self, text: str) -> int:
        return len(self._vocabulary.encode(self._vocabulary.as_text(well_formed(text))))

    def tokens_in_use(self, chat: Chat) -> int:
        history = [*chat.messages, Message(role="user", text="?")]
        return len(self._request(history, self._in_effect(chat.settings)).prompt.tokens) - 1

    def prompt_of(self, chat: Chat) -> tuple[str, bool]:
        history, message, settings = self._as_written(chat)
        tokens = self._request(history, settings, message.raw).prompt.tokens
        is_certain = message.model == self.info.name and (
            not message.ending or message.ending.prompt_tokens == len(tokens)
        )
        return self._vocabulary.decode(tokens), is_certain

    def inspect(self, chat: Chat) -> Iterator[inspection.Inspection | None]:
        history, message, settings = self._as_written(chat)
        self._cancel_last_reply()
        return inspection.inspect(
            self._engine, self._vocabulary, self._continuing(history, settings, message)
        )

    @property
    def _engine(self) -> Engine:
        if self._loaded is None:
            raise CaesuraError(f"{self.info.name} has been unloaded; load it again.")
        return self._loaded

    def _writer(
        self, history: list[Message], settings: Settings, raw: bool, continued: Message | None
    ) -> TokenWriter:
        request = (
            self._continuing(history, settings, continued)
            if continued
            else self._request(history, settings, raw)
        )
        self._last_writer = TokenWriter(self._engine, self._vocabulary, request, self.speculate)
        return self._last_writer

    def _continuing(self, history: list[Message], settings: Settings, message: Message) -> Request:
        request = self._with_written(self._request(history, settings, message.raw), message)
        tokens = request.prompt.tokens
        size = max(len(tokens), len(spelled_as_cached(tokens, self._engine.tokens, self._vocabulary)))
        if size + len(request.written) < (settings.context_length or 0):
            return request
        return self._with_written(
            self._request(history, settings, message.raw, len(request.written) + 1), message
        )

    def _with_written(self, request: Request, message: Message) -> Request:
        """The last reply's own tokens are in the cache, and its text might be split into others."""
        if self._last_reply and (writer := self._last_writer):
            last = self._last_reply.message
            is_same = (last.full_text, last.reasoning) == (message.full_text, message.reasoning)
            if is_same and last.ending and writer.request.prompt.text == request.prompt.text:
                return replace(request, prompt=writer.request.prompt, written=list(writer.tokens))
        return continuing(request, message, self._vocabulary)

    def _request(
        self, history: list[Message], settings: Settings, raw: bool = False, reserved: int = 0
    ) -> Request:
        """`reserved` tokens of the context are taken by a reply that is being continued."""
        longest = self.info.max_context_length
        context_length = settings.context_length or longest
        prompt_format = RawFormat() if raw else self._format
        try:
            prompt = fit_prompt(history, settings, context_length - reserved, prompt_format, self._vocabulary)
        except MessageTooLongError as cause:
            problem = (
                "The reply fills the context; send a new message" if reserved else f"{cause}; shorten it"
            )
            way_out = " or raise the context length" if context_length < longest else ""
            raise CaesuraError(f"{problem}{way_out}.") from None
        end_tokens = self.info.end_tokens | set(settings.stop_tokens)
        return Request(history, prompt, settings, end_tokens, prompt_format.stops, raw)
