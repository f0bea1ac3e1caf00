"""The one reply loop, shared by the window, the command line and the library."""

import logging
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from backend.chat.events import Event, Finished, FinishReason, PromptProgress, Retracted
from backend.chat.message import Message
from backend.errors import CaesuraError, brief
from backend.generation.answer import AnswerStream
from backend.generation.writer import Writer
from backend.stops.keyword import StopKeyword, as_keywords

_log = logging.getLogger(__name__)


class Reply:
    """Iterate it for events. They also fill in `message`, which is already part of the chat."""

    def __init__(self, writer: Writer, message: Message) -> None:
        self.message = message
        self._writer = writer
        self._cancelled = threading.Event()
        self._step_lock = threading.Lock()  # held by whichever thread is working out the next event
        self._unread: deque[Event] = deque()  # already in `message`, but not yet given to the caller
        self._token_times: list[float] = []
        self._stops: tuple[StopKeyword, ...] = ()
        self.set_stops(writer.settings.stops)
        earlier = message.ending
        message.ending = None
        self._events = self._run(earlier)

    def cancel(self) -> None:
        """Ends the reply after the step in progress. Safe from any thread."""
        self._cancelled.set()

    def set_stops(self, stops: Iterable[str | StopKeyword]) -> None:
        """Replaces the keywords for all text not yet shown. Safe from any thread."""
        settings = self.message.settings = replace(self._writer.settings, stops=as_keywords(stops))
        own = (
            stop for stop in self._writer.own_stops if not any(_replaces(k, stop) for k in settings.keywords)
        )
        self._stops = settings.keywords + tuple(own)

    def close(self) -> None:
        """For a caller that stops iterating: cancels, and gives `message` its held text and its ending."""
        self.end_now()
        for _ in self:
            pass

    def end_now(self) -> None:
        """Cancels, waits for a step that another thread is taking, and completes `message`.

        The reply does not use the engine again. Whoever iterates it still gets its last events.
        """
        self.cancel()
        with self._step_lock:
            for event in self._events:
                self.message.apply(event)
                self._unread.append(event)

    def __iter__(self) -> Iterator[Event]:
        return self

    def __next__(self) -> Event:
        with self._step_lock:
            if self._unread:
                return self._unread.popleft()
            event = next(self._events)
            self.message.apply(event)
            return event

    def _run(self, earlier: Finished | None) -> Iterator[Event]:
        """`earlier` is how the message ended before, if it is being continued."""
        started = time.perf_counter()
        writer = self._writer
        error = None
        answer = AnswerStream(writer.splitter(), self._stops)
        try:
            yield from answer.resume(self.message.text, earlier)
            reason = FinishReason.KEYWORD if answer.hit else (yield from self._write(answer))
            yield from answer.finish()
        except Exception as failure:
            reason = FinishReason.ERROR
            error = _explain(failure)
            answer.set_stops(())
            yield from answer.finish()
        times = sorted(set(self._token_times))  # a server's chunk can hold several pieces
        yield Finished(
            reason=FinishReason.KEYWORD if answer.hit else reason,
            hit=answer.hit,
            after_hit=answer.after_hit,
            taken_back=answer.shown_early if answer.hit else 0,
            passed=earlier.keywords_hit if earlier else (),
            in_thought=answer.in_thought,
            error=error,
            prompt_tokens=writer.prompt_tokens,
            reply_tokens=writer.reply_tokens,
            dropped_messages=writer.dropped_messages,
            first_token_seconds=times[0] - started if times else None,
            tokens_per_second=(len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else None,
            engine=writer.engine_name,
        )

    def _write(self, answer: AnswerStream) -> Generator[Event, None, FinishReason]:
        if self._cancelled.is_set():
            return FinishReason.CANCELLED
        with closing(self._writer.write(self._cancelled)) as pieces:
            for piece in pieces:
                answer.set_stops(self._stops)
                if isinstance(piece, FinishReason):
                    return piece
                if isinstance(piece, PromptProgress):
                    yield piece
                    continue
                if isinstance(piece, Retracted):
                    answer.start_over()
                    self._token_times.clear()
                    yield piece
                    continue
                self._token_times.append(piece.arrived or time.perf_counter())
                yield from answer.feed(piece)
                if answer.hit:
                    return FinishReason.KEYWORD
        return FinishReason.CANCELLED


def _replaces(keyword: StopKeyword, own: StopKeyword) -> bool:
    """The format's "\\nUser:" would beat the user's "User:", whose options must be the ones that count."""
    given = keyword.text.removeprefix("\n")
    usual = own.text.removeprefix("\n")
    return keyword.enabled and (given == usual if keyword.match_case else given.lower() == usual.lower())


def _explain(failure: Exception) -> str:
    if isinstance(failure, CaesuraError):
        return str(failure)
    _log.error("The reply failed", exc_info=failure)
    return f"The model failed while replying ({brief(failure)}); try again, or choose another model."
