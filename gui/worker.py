"""The one thread that owns the model. Commands go in; results come back on the window's loop."""

import asyncio
import gc
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from backend import Chat, Model, Reply, StopKeyword, load_model
from backend.chat.events import Event, Reasoning, Text
from backend.generation.inspection import Inspection
from backend.loading.info import ModelInfo
from backend.progress import LoadProgress

# Each batch costs a redraw, whose time is taken from the model's cores.
_BATCH_SECONDS = 1 / 15
T = TypeVar("T")


class Mailbox:
    """Carries calls from any thread to the loop, in order and in batches."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._calls: deque[partial[None]] = deque()
        self._lock = threading.Lock()
        self._scheduled = False
        self._last_delivery = 0.0

    def post(self, function: Callable[..., None], *arguments: Any) -> None:
        with self._lock:
            self._calls.append(partial(function, *arguments))
            was_scheduled = self._scheduled
            self._scheduled = True
        if not was_scheduled and not self._loop.is_closed():
            with suppress(RuntimeError):  # the loop closed just now
                self._loop.call_soon_threadsafe(self._schedule)

    def post_event(self, handle: Callable[[Event], None], event: Event) -> None:
        """Text joins the text that is waiting before it, so that the window works once a batch."""
        with self._lock:
            last = self._calls[-1] if self._calls else None
            if (
                last
                and last.func is handle
                and isinstance(event, Text | Reasoning)
                and type(last.args[0]) is type(event)
            ):
                self._calls[-1] = partial(handle, type(event)(last.args[0].text + event.text))
                return
        self.post(handle, event)

    def deliver(self) -> None:
        with self._lock:
            self._scheduled, count = False, len(self._calls)
        self._last_delivery = time.monotonic()
        for _ in range(count):
            with self._lock:
                if not self._calls:
                    return
                call = self._calls.popleft()
            try:
                call()
            except Exception as error:  # the calls after it must still be made
                self._loop.call_exception_handler({"message": "A delivery failed", "exception": error})

    def _schedule(self) -> None:
        self._loop.call_later(max(0, self._last_delivery + _BATCH_SECONDS - time.monotonic()), self.deliver)


class ReplyControl:
    """Steers a reply from the window's thread, even before the worker has begun it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reply: Reply | None = None
        self._waiting: list[Callable[[Reply], None]] = []

    def cancel(self) -> None:
        self._do(Reply.cancel)

    def set_stops(self, stops: tuple[StopKeyword, ...]) -> None:
        self._do(lambda reply: reply.set_stops(stops))

    def attach(self, reply: Reply) -> None:
        with self._lock:
            self._reply = reply
            for command in self._waiting:
                command(reply)

    def _do(self, command: Callable[[Reply], None]) -> None:
        with self._lock:
            if self._reply:
                command(self._reply)
            else:
                self._waiting.append(command)


class Worker:
    def __init__(self, loop: asyncio.AbstractEventLoop, load: Callable[..., Model] = load_model) -> None:
        self.loop = loop
        self.mailbox = Mailbox(loop)
        self._load = load
        self.model: Model | None = None  # other threads may only count tokens and build prompts with it
        self._interruptions = 0  # commands so far for which an inspection gives way
        self._commands: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        # A daemon, because native code that is loading a model cannot be interrupted at exit.
        self._thread = threading.Thread(target=self._serve, name="model", daemon=True)
        self._thread.start()

    def load(
        self,
        name: str,
        int8: bool | None,
        on_progress: Callable[[LoadProgress], None],
        cancel: threading.Event,
        device: str = "auto",
    ) -> asyncio.Future[ModelInfo]:
        def replace_model() -> ModelInfo:
            self._unload()  # first, so that the new model has the memory
            report = partial(self.mailbox.post, on_progress)
            self.model = self._load(name, device=device, int8=int8, on_progress=report, cancel=cancel)
            # Looking through torch's million objects again would stall the window for a quarter of a second.
            gc.freeze()
            return self.model.info

        self._interruptions += 1
        return self._start(replace_model, self._commands.put)

    def unload(self) -> None:
        self._interruptions += 1
        self._commands.put(self._unload)

    def reply(
        self, start: Callable[[Model], Reply], control: ReplyControl, on_event: Callable[[Event], None]
    ) -> asyncio.Future[None]:
        """`start` must work on a snapshot of the chat. A refusal fails the future."""

        def stream() -> None:
            assert self.model is not None
            reply = start(self.model)
            control.attach(reply)
            for event in reply:
                self.mailbox.post_event(on_event, event)

        self._interruptions += 1
        return self._start(stream, self._commands.put)

    def read_ahead(self, chat: Chat) -> asyncio.Future[None]:
        """Prepares the cache for the draft of `chat`, a snapshot. It gives way to any later command."""

        def read() -> None:
            if self.model and self._commands.empty():
                for _ in self.model.read_ahead(chat):
                    if not self._commands.empty():
                        break

        return self._start(read, self._commands.put)

    def inspect(self, chat: Chat) -> asyncio.Future[Inspection | None]:
        """Scores the last reply of `chat`, a snapshot. It gives None if it had to give way."""
        self._interruptions += 1
        own_turn = self._interruptions

        def score() -> Inspection | None:
            for result in self.model.inspect(chat) if self.model and own_turn == self._interruptions else ():
                if result or own_turn != self._interruptions:
                    return result
            return None

        return self._start(score, self._commands.put)

    def elsewhere(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """Runs a download or file work on a thread of its own, so that it never holds up a reply."""
        return self._start(work, lambda run: threading.Thread(target=run, daemon=True).start())

    def stop(self, timeout: float) -> None:
        """Waits briefly for the work in hand, and delivers what it has produced."""
        self._interruptions += 1
        self._commands.put(None)
        self._thread.join(timeout)
        self.mailbox.deliver()

    def _start(
        self, work: Callable[[], T], launch: Callable[[Callable[[], None]], None]
    ) -> asyncio.Future[T]:
        future: asyncio.Future[T] = self.loop.create_future()

        def settle(set_outcome: Callable[[Any], None], outcome: object) -> None:
            if not future.cancelled():
                set_outcome(outcome)

        def run() -> None:
            try:
                self.mailbox.post(settle, future.set_result, work())
            except Exception as error:
                self.mailbox.post(settle, future.set_exception, error)

        launch(run)
        return future

    def _unload(self) -> None:
        gc.unfreeze()
        model = self.model
        self.model = None
        if model:
            model.unload()

    def _serve(self) -> None:
        while command := self._commands.get():
            command()
