"""The token half of a local reply: engine -> rules -> sampler -> detokenizer."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from backend.chat.events import FinishReason, PromptProgress
from backend.engines.protocol import Engine, keep_common_prefix, needs_passing_marks
from backend.generation.branch_points import BranchPoints
from backend.generation.decoders import Decoder, decoder_for
from backend.generation.detokenizer import Detokenizer
from backend.generation.prefill import prefill
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.reply_marks import ReplyMarks
from backend.generation.request import Request
from backend.generation.respelling import tokens_to_read
from backend.generation.rules import Rule, rules_for
from backend.generation.speculation.draft_model import DraftModel
from backend.generation.writer import EndToken, Piece, Pieces

# Waits for the engine, unless the event is set first, and then does the work on it.
Schedule = Callable[[Callable[[Engine], Pieces], threading.Event], Pieces]


class TokenWriter:
    """All its state follows from the prompt and `tokens`. So to rewind, it shortens those and starts anew."""

    def __init__(
        self,
        request: Request,
        prompt: Prompt,
        processor: ChatProcessor,
        *,
        schedule: Schedule,
        engine_name: str,
        speculate: bool,
        draft: DraftModel | None,
    ) -> None:
        self.prompt = prompt
        self.settings = request.settings
        self.format_stops = processor.format_for(request).stops
        self.engine_name = engine_name
        self.prompt_tokens = len(prompt.tokens)
        self.cached_tokens = 0  # those of the prompt that did not have to be read
        self.dropped_messages = prompt.dropped_messages
        self.tokens: list[int] = []  # those that follow `prompt.reply_start`

        self._request = request
        self._processor = processor
        self._vocabulary = processor.vocabulary
        self._schedule = schedule
        self._speculate = speculate
        self._draft = draft
        self._end_tokens = processor.end_tokens_for(request)
        self._cached_prompt: list[int] = []  # the prompt in the cache, which may spell it in other tokens
        self._cached_start: list[int] = []  # the same, followed by `prompt.reply_start`
        self._inserted: deque[int] = deque()
        self._is_rewound = False
        self._marks = ReplyMarks()

    @property
    def reply_tokens(self) -> int:
        return len(self.prompt.reply_start) + len(self.tokens)

    def splitter(self) -> ReasoningSplitter | None:
        return None if self._request.raw else self._processor.splitter_after(self.prompt)

    def write(self, cancelled: threading.Event) -> Pieces:
        return self._schedule(partial(self._write, cancelled), cancelled)

    def mark(self) -> None:
        self._marks.ask()

    def note_held(self, characters: int) -> None:
        """Is told, after each piece, how much of the answer is held back as a possible keyword."""
        self._marks.note_held(characters)

    def rewind(self, length: int) -> None:
        if not 0 <= length <= len(self.tokens):
            raise ValueError(f"cannot rewind {len(self.tokens)} tokens to {length}")
        self._inserted.clear()
        if length < len(self.tokens):
            del self.tokens[length:]
            self._is_rewound = True

    def insert(self, tokens: Iterable[int]) -> None:
        self._inserted.extend(tokens)

    def _write(self, cancelled: threading.Event, engine: Engine) -> Pieces:
        """The scheduler calls it a second time if it has freed memory for a reply that ran out of it."""
        if not self._cached_prompt:
            self._spell_as_cached(engine)
        yield from self._write_until_rewound(engine, cancelled)
        while self._is_rewound:
            yield from self._write_until_rewound(engine, cancelled)

    def _spell_as_cached(self, engine: Engine) -> None:
        self._cached_prompt = tokens_to_read(self.prompt, self.settings, engine.tokens, self._vocabulary)
        self._cached_start = self._cached_prompt
        if self.prompt.reply_start:
            whole = replace(self.prompt, tokens=self._cached_prompt + self.prompt.reply_start, reply_start=[])
            self._cached_start = tokens_to_read(whole, self.settings, engine.tokens, self._vocabulary)

    def _write_until_rewound(self, engine: Engine, cancelled: threading.Event) -> Pieces:
        is_first_pass = not (self.tokens or self._is_rewound)
        self._is_rewound = False
        decoder = decoder_for(engine, self.settings, self._speculate, self._longest_cache(), self._draft)
        decoder.sampler.skip_draws(len(self.tokens))

        tokens = [*self._cached_start, *self.tokens]
        cached = keep_common_prefix(engine, tokens)
        if is_first_pass:
            unread_of_prompt = max(0, len(self._cached_prompt) - cached)
            self.cached_tokens = max(0, self.prompt_tokens - unread_of_prompt)

        for progress in self._read(engine, decoder, tokens):
            if is_first_pass:
                yield progress
            if cancelled.is_set():
                return
        yield from self._decode(engine, decoder, cancelled)

    def _read(self, engine: Engine, decoder: Decoder, tokens: list[int]) -> Iterator[PromptProgress]:
        """Reads the prompt and the reply so far. It reports progress before each step and at the end."""
        marks = BranchPoints(self._request, self.prompt, self._cached_prompt, self._processor).to_mark(engine)
        if needs_passing_marks(engine):
            marks.passing.add(len(tokens) - 1)  # for a rewind to here

        cached = len(engine.tokens)
        unread = len(tokens) - cached
        for position in prefill(engine, tokens, decoder.read, engine.prompt_step, marks):
            yield PromptProgress(position - cached, unread, self.dropped_messages)
        yield PromptProgress(unread, unread, self.dropped_messages)

    def _decode(self, engine: Engine, decoder: Decoder, cancelled: threading.Event) -> Pieces:
        rules, detokenizer = self._catch_up()
        while True:
            token = self._next_token(decoder, rules)
            if token in self._end_tokens:
                yield EndToken()
                return
            self.tokens.append(token)
            piece = self._piece(token, detokenizer)
            self._marks.note_text(piece.text)
            yield piece

            # The caller has had control, and may have marked, rewound or cancelled.
            if self._is_rewound:
                return
            if limit := self._limit_reached():
                yield limit
                return
            if cancelled.is_set():
                return
            self._marks.place(engine, len(self._cached_start) + len(self.tokens) - 1)

            decoder.advance(token)  # first, as a GPU works on it while the rules do
            for rule in rules:
                rule.accept(token)

            # Continue gets its logits by reading the reply's last token. A cache that cannot step back
            # must not hold that token yet, so there one more is drawn after a cancel.
            if cancelled.is_set() and not needs_passing_marks(engine):
                return

    def _catch_up(self) -> tuple[list[Rule], Detokenizer]:
        """The rules and a detokenizer, as they are after the reply so far."""
        rules = self._rules
        for rule in rules:
            rule.restart()
        detokenizer = Detokenizer(self._vocabulary.decode, self.prompt.tokens)

        for token in [*self.prompt.reply_start, *self.tokens]:
            self._piece(token, detokenizer)
            for rule in rules:
                rule.accept(token)
        return rules, detokenizer

    @cached_property
    def _rules(self) -> list[Rule]:
        return rules_for(self._request, self.prompt, self._processor)

    def _next_token(self, decoder: Decoder, rules: list[Rule]) -> int:
        if self._inserted:
            decoder.sampler.skip_draws(1)
            return self._inserted.popleft()
        return decoder.choose([rule.penalty() for rule in rules])

    def _piece(self, token: int, detokenizer: Detokenizer) -> Piece:
        spelling = self._vocabulary.special.get(token)
        if spelling is None or token in self._processor.marker_tokens:
            return Piece(detokenizer.feed(token))
        return Piece(spelling, "special")

    def _longest_cache(self) -> int:
        """The token at which the reply reaches a limit is not read, so that Continue can start with it."""
        limit = self.settings.context_length or 0
        if self.settings.max_tokens:
            limit = min(limit, len(self._cached_start) + self.settings.max_tokens)
        return limit - 1

    def _limit_reached(self) -> FinishReason | None:
        if len(self.tokens) == self.settings.max_tokens:
            return FinishReason.LENGTH
        if len(self._cached_start) + len(self.tokens) == self.settings.context_length:
            return FinishReason.CONTEXT_FULL
        return None
