"""The one reply loop, shared by the window, the command line and the library."""

import logging
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace

from backend.chat.events import Event, Finished, FinishReason, PromptProgress
from backend.chat.message import Message
from backend.chat.settings import Settings
from backend.engines.protocol import Engine, keep_common_prefix
from backend.errors import CaesuraError, brief
from backend.generation.answer import AnswerStream
from backend.generation.decoders import decoder_for
from backend.generation.detokenizer import Detokenizer
from backend.generation.prompt import Prompt
from backend.generation.reasoning import TAGS, ReasoningSplitter
from backend.generation.repetition import RepetitionGuard
from backend.generation.sampling import ClassicPenalties
from backend.generation.vocabulary import Vocabulary
from backend.stops.keyword import StopKeyword, as_keywords

_log = logging.getLogger(__name__)
_REASONING_TAGS = {*TAGS, *TAGS.values()}


@dataclass(frozen=True)
class Request:
    """Everything that decides a reply. The model's defaults are already filled into `settings`."""

    history: list[Message]
    prompt: Prompt
    settings: Settings
    end_tokens: frozenset[int]
    format_stops: tuple[StopKeyword, ...]
    raw: bool
    speculate: bool
    cancelled: threading.Event = field(default_factory=threading.Event)


class Reply:
    """Iterate it for events. They also fill in `message`, which is already part of the chat."""

    def __init__(self, engine: Engine, vocabulary: Vocabulary, request: Request, message: Message) -> None:
        self.message = message
        self._engine = engine
        self._decoder = decoder_for(engine, request.settings, request.speculate)
        self._vocabulary = vocabulary
        self._request = request
        self._cancelled = request.cancelled
        self._token_times: list[float] = []
        self._reply_tokens = 0
        self._stops: tuple[StopKeyword, ...] = ()
        self.set_stops(request.settings.stops)
        self._events = self._run()

    def cancel(self) -> None:
        """Ends the reply after the step in progress. Safe from any thread."""
        self._cancelled.set()

    def set_stops(self, stops: Iterable[str | StopKeyword]) -> None:
        """Replaces the keywords for all text not yet shown. Safe from any thread."""
        settings = self.message.settings = replace(self._request.settings, stops=as_keywords(stops))
        self._stops = settings.keywords + self._request.format_stops

    def close(self) -> None:
        """For a caller that stops iterating: cancels, and gives `message` its held text and its ending."""
        self.cancel()
        for _ in self:
            pass

    def __iter__(self) -> Iterator[Event]:
        return self

    def __next__(self) -> Event:
        event = next(self._events)
        self.message.apply(event)
        return event

    def _run(self) -> Iterator[Event]:
        started = time.perf_counter()
        request = self._request
        answer = AnswerStream(None if request.raw else ReasoningSplitter(request.prompt.text))
        error = None
        try:
            yield from self._read_prompt()
            reason = yield from self._write(answer)
            yield from answer.finish()
        except Exception as failure:
            reason, error = FinishReason.ERROR, _explain(failure)
            answer.set_stops(())
            yield from answer.finish()
        times = self._token_times
        yield Finished(
            reason=FinishReason.KEYWORD if answer.hit else reason,
            hit=answer.hit,
            error=error,
            prompt_tokens=len(request.prompt.tokens),
            reply_tokens=self._reply_tokens,
            dropped_messages=request.prompt.dropped_messages,
            first_token_seconds=times[0] - started if times else None,
            tokens_per_second=(len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else None,
            engine=self._engine.name,
        )

    def _read_prompt(self) -> Iterator[Event]:
        prompt, step = self._request.prompt, self._engine.prompt_step
        if self._cancelled.is_set():
            return
        unread = prompt.tokens[keep_common_prefix(self._engine, prompt.tokens) :]
        for done in range(0, len(unread), step):
            yield PromptProgress(done, len(unread), prompt.dropped_messages)
            if self._cancelled.is_set():
                return
            self._decoder.read(unread[done : done + step])
        yield PromptProgress(len(unread), len(unread), prompt.dropped_messages)

    def _write(self, answer: AnswerStream) -> Generator[Event, None, FinishReason]:
        request = self._request
        rules, stops_in_use = self._penalty_rules(), None
        detokenizer = Detokenizer(self._vocabulary.decode, request.prompt.tokens)
        while not self._cancelled.is_set():
            token = self._decoder.choose([rule.penalty() for rule in rules])
            self._token_times.append(time.perf_counter())
            if stops_in_use is not self._stops:
                answer.set_stops(stops_in_use := self._stops)
            if token in request.end_tokens:
                return FinishReason.END_OF_TURN
            self._reply_tokens += 1
            special = self._vocabulary.special.get(token)
            if special is None or special in _REASONING_TAGS:
                yield from answer.feed(detokenizer.feed(token))
            else:
                yield from answer.feed_special(special)
            if answer.hit:
                return FinishReason.KEYWORD
            if self._reply_tokens == request.settings.max_tokens:
                return FinishReason.LENGTH
            if len(request.prompt.tokens) + self._reply_tokens == request.settings.context_length:
                return FinishReason.CONTEXT_FULL
            if self._cancelled.is_set():  # checked here too, as the cache may have a new owner by now
                break
            self._decoder.advance(token)  # first, as a GPU works on it while the rules do
            for rule in rules:
                rule.accept(token)
        return FinishReason.CANCELLED

    def _penalty_rules(self) -> list[RepetitionGuard | ClassicPenalties]:
        request, settings = self._request, self._request.settings
        penalties: list[RepetitionGuard | ClassicPenalties] = []
        if ClassicPenalties.are_on(settings):
            spared = {*self._vocabulary.control, *request.end_tokens}
            penalties.append(ClassicPenalties(settings, request.prompt.tokens, spared))
        if settings.reduce_repetition:
            replies = [message.text for message in request.history if message.role == "assistant"]
            user_texts = [message.text for message in request.history if message.role == "user"]
            penalties.append(
                RepetitionGuard(self._vocabulary, replies, [settings.system_prompt, *user_texts])
            )
        return penalties


def _explain(failure: Exception) -> str:
    if isinstance(failure, CaesuraError):
        return str(failure)
    _log.error("The reply failed", exc_info=failure)
    return f"The model failed while replying ({brief(failure)}); try again, or choose another model."
