"""The token half of a local reply: engine -> rules -> sampler -> detokenizer."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from backend.chat.events import FinishReason, PromptProgress, Scored
from backend.engines.picture_tokens import step_end, tile_among
from backend.engines.protocol import (
    DeviceSampler,
    Engine,
    keep_common_prefix,
    needs_passing_marks,
)
from backend.generation.branch_points import BranchPoints
from backend.generation.call_rule import CallRule
from backend.generation.choices import Choice
from backend.generation.decoders import Decoder, DeviceDecoder, HostDecoder
from backend.generation.drawing import Drawing
from backend.generation.manuscript import Manuscript
from backend.generation.prefill import WantedMarks, prefill
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.reply_marks import EndMarks, WaysBack
from backend.generation.request import Request
from backend.generation.respelling import tokens_to_read
from backend.generation.speculation.draft_model import DraftModel
from backend.generation.writer import EndToken, Piece, Pieces

# Waits for the engine, unless the event is set first, and then does the work on it.
Schedule = Callable[[Callable[[Engine], Pieces], threading.Event], Pieces]


def is_steered(request: Request) -> bool:
    """Whether the reply may have tokens taken back."""
    settings = request.settings
    avoids = any(phrase.enabled for phrase in settings.avoided_phrases)
    return avoids or bool(settings.start_with) or settings.schema is not None or request.must_call


class TokenWriter:
    """Between two pieces, its caller may rewind it or put tokens into its manuscript. The cache follows.

    That also goes for an ending: if the caller asks for more after one, it must have made room for more.
    """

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
        self.request = request
        self.prompt = prompt
        self.settings = request.settings
        self.format_stops = processor.format_for(request).stops
        self.engine_name = engine_name
        self.prompt_tokens = len(prompt.tokens)
        self.cached_tokens = 0  # those of the prompt that did not have to be read
        self.cut = prompt.cut
        self.end_tokens = processor.end_tokens_for(request)
        self.call_format = processor.call_format
        self.offer = processor.offer_for(request)
        self.call_rule = CallRule(self.offer, self.end_tokens) if self.offer else None
        self.manuscript = Manuscript(request, prompt, processor, self.call_rule)
        self.vocabulary = processor.vocabulary
        self.settled = 0  # no rewind leaves fewer tokens
        self.choices: dict[int, Choice] = {}  # by place, from the first that is not settled

        self._drawing = Drawing(self.manuscript, self.call_rule, self.vocabulary, request.logprobs)
        self._keeps_choices = is_steered(request)
        self._place_to_draw_again: int | None = None
        self._processor = processor
        self._schedule = schedule
        self._speculate = speculate
        self._draft = draft
        self._cached_prompt: list[int] = []  # the prompt in the cache, which may spell it in other tokens
        self._cached_start: list[int] = []  # the same, followed by `prompt.reply_start`
        self._has_read_prompt = False
        self._tokens_read: int | None = None  # of the manuscript; None if the cache holds others
        self._end_marks = EndMarks()

    @property
    def tokens(self) -> list[int]:
        return self.manuscript.tokens

    @property
    def reply_tokens(self) -> int:
        return len(self.prompt.reply_start) + len(self.tokens)

    def splitter(self) -> ReasoningSplitter | None:
        return None if self.request.raw else self._processor.splitter_after(self.prompt, self.request)

    def write(self, cancelled: threading.Event) -> Pieces:
        return self._schedule(partial(self._write, cancelled), cancelled)

    def note_held(self, characters: int) -> None:
        """Is told, after each piece, how much of the answer is held back as a possible keyword."""
        self._end_marks.note_held(characters)

    def put_in(self, text: str) -> None:
        """Adds text that the caller shows itself. Markers in it become their tokens."""
        self.manuscript.put_in(self.vocabulary.encode_following(text))

    def settle(self, length: int) -> None:
        for place in range(self.settled, length):
            self.choices.pop(place, None)
        self.settled = length

    def keep_no_more_choices(self) -> None:
        self._keeps_choices = False

    def rewind(self, length: int) -> None:
        """The next token is drawn from the choice at this place, with the same random number."""
        for place in range(length + 1, len(self.tokens) + 1):
            self.choices.pop(place, None)
        self.manuscript.rewind(length)
        if self._tokens_read is not None and self._tokens_read > length:
            self._tokens_read = None

    def _write(self, cancelled: threading.Event, engine: Engine) -> Pieces:
        """The scheduler calls it a second time if it has freed memory for a reply that ran out of it."""
        if not self._cached_prompt:
            self._spell_as_cached(engine)
        decoder = self._decoder_for(engine)
        self._tokens_read = None

        if not self._has_read_prompt:
            for progress in self._read_prompt(engine, decoder, cancelled):
                yield progress
                if cancelled.is_set():
                    return
            self._has_read_prompt = True
            self._tokens_read = 0

        ways_back = WaysBack(engine, len(self._cached_start))
        try:
            yield from self._decode(engine, decoder, ways_back, cancelled)
        finally:
            ways_back.give_up()

    def _spell_as_cached(self, engine: Engine) -> None:
        self._cached_prompt = tokens_to_read(self.prompt, self.settings, engine.tokens, self.vocabulary)
        self._cached_start = self._cached_prompt
        if self.prompt.reply_start:
            whole = replace(self.prompt, tokens=self._cached_prompt + self.prompt.reply_start, reply_start=[])
            self._cached_start = tokens_to_read(whole, self.settings, engine.tokens, self.vocabulary)

    def _decoder_for(self, engine: Engine) -> Decoder:
        always_needs_logits = is_steered(self.request) or self.request.logprobs is not None
        if isinstance(engine, DeviceSampler) and not always_needs_logits:
            return DeviceDecoder(engine, self.settings, self._needs_logits)
        return HostDecoder(engine, self.settings, self._speculate, self._longest_cache(), self._draft)

    def _needs_logits(self) -> bool:
        return self._is_in_calls() or self._place_to_draw_again == len(self.tokens)

    def _is_in_calls(self) -> bool:
        return self.call_rule is not None and self.call_rule.in_calls

    def _read_prompt(
        self, engine: Engine, decoder: Decoder, cancelled: threading.Event
    ) -> Iterator[PromptProgress]:
        """It reports progress before each step and at the end."""
        tokens = self._cached_start
        cached = keep_common_prefix(engine, tokens)
        unread_of_prompt = max(0, len(self._cached_prompt) - cached)
        self.cached_tokens = max(0, self.prompt_tokens - unread_of_prompt)

        marks = BranchPoints(self.request, self.prompt, self._cached_prompt, self._processor).to_mark(engine)
        if needs_passing_marks(engine):
            marks.passing.add(len(tokens) - 1)  # for a reply that is continued from here again

        unread = len(tokens) - cached
        for position in prefill(engine, tokens, decoder.read, engine.prompt_step, marks, cancelled):
            step = tokens[position : step_end(tokens, position, engine.prompt_step)]
            at_picture = tile_among(step) is not None
            yield PromptProgress(position - cached, unread, self.cut.dropped, at_picture)
        yield PromptProgress(unread, unread, self.cut.dropped)

    def _decode(
        self, engine: Engine, decoder: Decoder, ways_back: WaysBack, cancelled: threading.Event
    ) -> Pieces:
        while True:
            while limit := self._limit_reached():
                yield limit
            if cancelled.is_set():
                return

            if (forced := self._forced_token()) is not None:
                yield self._add(forced)
                continue

            length = len(self.tokens)
            has_logits = length == self._tokens_read or length in self.choices
            if not has_logits and self._tokens_read == length - 1:
                self._read_latest(engine, decoder, ways_back)
            elif not has_logits:
                self._read_again(engine, decoder, ways_back, cancelled)
                if self._tokens_read is None:
                    return

            # Continue gets its logits by reading the reply's last token. A cache that cannot step back
            # must not hold that token yet, so there one more is drawn after a cancel.
            if cancelled.is_set() and not needs_passing_marks(engine):
                return
            if drawn := self._draw(decoder):
                yield drawn

    def _forced_token(self) -> int | None:
        """A token that a schema forces needs no step of its own, unless it may be drawn again or scored."""
        if self._keeps_choices:
            return None
        is_unscored_json = self.settings.schema is not None and self.request.logprobs is None
        return self.manuscript.forced_token() if is_unscored_json or self._is_in_calls() else None

    def _read_latest(self, engine: Engine, decoder: Decoder, ways_back: WaysBack) -> None:
        start = len(self._cached_start)
        before_latest = start + len(self.tokens) - 1
        self._end_marks.place(engine, before_latest)
        if self._keeps_choices:
            ways_back.place(start + self.settled, before_latest)
        decoder.advance(self.tokens[-1])
        self._tokens_read = len(self.tokens)

    def _read_again(
        self, engine: Engine, decoder: Decoder, ways_back: WaysBack, cancelled: threading.Event
    ) -> None:
        """Brings the cache in line with a manuscript that was changed, unless it is cancelled first."""
        self._tokens_read = None
        tokens = [*self._cached_start, *self.tokens]
        keep_common_prefix(engine, tokens)
        ways_back.note_rewind()

        marks = WantedMarks()
        if self._keeps_choices and needs_passing_marks(engine):
            marks.passing.add(len(tokens) - 1)  # the next rewind is likely to be to the same place
        for _ in prefill(engine, tokens, decoder.read, engine.prompt_step, marks, cancelled):
            if cancelled.is_set():
                return
        self._tokens_read = len(self.tokens)

    def _draw(self, decoder: Decoder) -> Piece | EndToken | None:
        """None means that the step has to be taken again, for its logits."""
        place = len(self.tokens)
        if isinstance(decoder, HostDecoder) and self._keeps_choices and place not in self.choices:
            self.choices[place] = Choice(decoder.logits)

        drawn = self._drawing.next_token(decoder, self.choices.get(place))
        if drawn is None:
            self._place_to_draw_again = place
            self._tokens_read = None
            return None
        return self._add(drawn.token, drawn.score)

    def _add(self, token: int, score: Scored | None = None) -> Piece | EndToken:
        if token in self.end_tokens:
            return EndToken()
        piece = self.manuscript.add(token)
        self._end_marks.note_text(piece.text)
        return piece._replace(score=score) if score else piece

    def _longest_cache(self) -> int:
        """The token at which the reply reaches a limit is not read, so that Continue can start with it."""
        limit = self.settings.context_length or 0
        if self.settings.max_tokens:
            limit = min(limit, len(self._cached_start) + self.settings.max_tokens)
        return limit - 1

    def _limit_reached(self) -> FinishReason | None:
        """Tokens that were put in can take the reply beyond a limit."""
        settings = self.settings
        if settings.max_tokens and len(self.tokens) >= settings.max_tokens:
            return FinishReason.LENGTH
        if settings.context_length and len(self._cached_start) + len(self.tokens) >= settings.context_length:
            return FinishReason.CONTEXT_FULL
        return None
