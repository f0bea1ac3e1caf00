"""Writes a reply on a local engine, token by token."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from backend.chat.events import FinishReason, PromptProgress
from backend.chat.message import Message
from backend.chat.settings import Settings
from backend.engines.protocol import Engine, keep_common_prefix
from backend.generation.decoders import decoder_for
from backend.generation.detokenizer import Detokenizer
from backend.generation.prompt import Prompt
from backend.generation.reasoning import TAGS, ReasoningSplitter
from backend.generation.repetition.guard import RepetitionGuard
from backend.generation.respelling import spelled_as_cached
from backend.generation.sampling import ClassicPenalties
from backend.generation.vocabulary import Vocabulary
from backend.generation.writer import Piece, Pieces
from backend.stops.keyword import StopKeyword

_REASONING_TAGS = {*TAGS, *TAGS.values()}
_REMEMBERED = 200  # messages that the repetition rule knows even when the prompt has no room for them


@dataclass(frozen=True)
class Request:
    """Everything that decides a reply. The model's defaults are already filled into `settings`."""

    history: list[Message]
    prompt: Prompt
    settings: Settings
    end_tokens: frozenset[int]
    format_stops: tuple[StopKeyword, ...]
    raw: bool
    written: list[int] = field(default_factory=list)  # the start of the reply, if it is being continued

    def as_cached(self, engine: Engine, vocabulary: Vocabulary) -> list[int]:
        """The prompt's tokens. A reply that should be repeatable must not depend on what is cached."""
        settings = self.settings
        tokens = list(self.prompt.tokens)
        if settings.seed is not None or not settings.temperature:
            return tokens
        respelled = spelled_as_cached(tokens, engine.tokens, vocabulary)
        return respelled if len(respelled) + len(self.written) < (settings.context_length or 0) else tokens


class TokenWriter:
    def __init__(self, engine: Engine, vocabulary: Vocabulary, request: Request, speculate: bool) -> None:
        self.request = request
        self.settings = request.settings
        self.own_stops = request.format_stops
        self.engine_name = engine.name
        self.prompt_tokens = len(request.prompt.tokens)
        self.dropped_messages = request.prompt.dropped_messages
        self._prompt_size = self.prompt_tokens  # in the cache, where it may be spelled in other tokens
        self.tokens = list(request.written)
        self.reply_tokens = len(self.tokens)
        self._engine = engine
        self._vocabulary = vocabulary
        self._decoder = decoder_for(engine, request.settings, speculate)

    def splitter(self) -> ReasoningSplitter | None:
        if self.request.raw:
            return None
        splitter = ReasoningSplitter(self.request.prompt.text)
        splitter.feed(self._vocabulary.decode(self.request.written))
        return splitter

    def write(self, cancelled: threading.Event) -> Pieces:
        request = self.request
        settings = self.settings
        yield from self._read_prompt(cancelled)
        if cancelled.is_set():
            return
        rules = self._penalty_rules()
        detokenizer = Detokenizer(self._vocabulary.decode, request.prompt.tokens)
        for token in request.written:
            self._piece(token, detokenizer)
            for rule in rules:
                rule.accept(token)
        while not cancelled.is_set():
            token = self._decoder.choose([rule.penalty() for rule in rules])
            if token in request.end_tokens:
                yield from (Piece(""), FinishReason.END_OF_TURN)  # its step counts towards the speed
                return
            self.tokens.append(token)
            self.reply_tokens += 1
            yield self._piece(token, detokenizer)
            if self.reply_tokens - len(request.written) == settings.max_tokens:
                yield FinishReason.LENGTH
            elif self._prompt_size + self.reply_tokens == settings.context_length:
                yield FinishReason.CONTEXT_FULL
            elif not cancelled.is_set():  # checked here too, as the cache may have a new owner by now
                self._decoder.advance(token)  # first, as a GPU works on it while the rules do
                for rule in rules:
                    rule.accept(token)
                continue
            return

    def _read_prompt(self, cancelled: threading.Event) -> Iterator[PromptProgress]:
        if cancelled.is_set():
            return
        tokens = self.request.as_cached(self._engine, self._vocabulary)
        step = self._engine.prompt_step
        self._prompt_size = len(tokens)
        tokens += self.request.written
        unread = tokens[keep_common_prefix(self._engine, tokens) :]
        for done in range(0, len(unread), step):
            yield PromptProgress(done, len(unread), self.dropped_messages)
            if cancelled.is_set():
                return
            self._decoder.read(unread[done : done + step])
        yield PromptProgress(len(unread), len(unread), self.dropped_messages)

    def _piece(self, token: int, detokenizer: Detokenizer) -> Piece:
        special = self._vocabulary.special.get(token)
        if special is None or special in _REASONING_TAGS:
            return Piece(detokenizer.feed(token))
        return Piece(special, "special")

    def _penalty_rules(self) -> list[RepetitionGuard | ClassicPenalties]:
        request = self.request
        settings = self.settings
        rules: list[RepetitionGuard | ClassicPenalties] = []
        if ClassicPenalties.are_on(settings):
            spared = {*self._vocabulary.control, *request.end_tokens}
            rules.append(ClassicPenalties(settings, request.prompt.tokens, spared))
        if settings.reduce_repetition:
            recent = request.history[min(self.dropped_messages, max(0, len(request.history) - _REMEMBERED)) :]
            replies = [message.text for message in recent if message.role == "assistant"]
            asked = [settings.system_prompt, *(m.content for m in recent if m.role == "user")]
            rules.append(RepetitionGuard(self._vocabulary, replies, asked, settings.repetition_strength))
        return rules
