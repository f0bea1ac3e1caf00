"""Starts jobs in the order in which they came, and changes the model between them."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from backend.api.errors import ApiError, model_unloaded, no_model
from backend.api.job import Job, as_api_error
from backend.api.names import is_on_disk, not_on_disk
from backend.api.options import ModelHost
from backend.errors import CaesuraError, CancelledError, WayOut
from backend.runtime.model import Model

MAX_WAITING = 64  # replies, beside those that are being written
_RETRY_SECONDS = 5
_LOOK_SECONDS = 0.1  # between looks at a host that is loading a model


class _Load(NamedTuple):
    name: str
    unwanted: threading.Event


class JobQueue:
    """It belongs to the event loop's thread."""

    def __init__(self, host: ModelHost) -> None:
        self._host = host
        self._waiting: deque[Job] = deque()
        self._running: set[Job] = set()
        self._threads: set[threading.Thread] = set()
        self._load_in_hand: _Load | None = None
        self._next_look: asyncio.TimerHandle | None = None
        self._is_closed = False

    def loaded_model_for(self, job: Job) -> Model | None:
        model = self._host.model
        return model if model and job.model_name in (None, model.info.name) else None

    def is_waiting(self, job: Job) -> bool:
        return job in self._waiting

    def add(self, jobs: Sequence[Job]) -> None:
        """Takes all of them, or none."""
        if self._is_closed:
            raise _stopped()
        if len(self._waiting) + len(jobs) > MAX_WAITING:
            message = f"At most {MAX_WAITING} replies can wait for the model; send the request again later."
            raise ApiError(429, message, code="queue_full", headers={"Retry-After": str(_RETRY_SECONDS)})
        self._waiting.extend(jobs)
        self._advance()

    def withdraw(self, jobs: Sequence[Job]) -> None:
        """Those that are running keep their places until their threads end."""
        for job in jobs:
            job.cancel()
        self._waiting = deque(job for job in self._waiting if job not in jobs)
        load = self._load_in_hand
        if load and not any(job.model_name == load.name for job in self._waiting):
            load.unwanted.set()
        self._advance()

    def close(self) -> list[threading.Thread]:
        """Fails every job, and gives the threads that have yet to end."""
        self._is_closed = True
        for job in (*self._running, *self._waiting):
            job.fail(_stopped())
        self._waiting.clear()
        return list(self._threads)

    def _advance(self) -> None:
        while self._waiting and not self._load_in_hand and self._can_start(self._waiting[0]):
            job = self._waiting[0]
            if model := self.loaded_model_for(job):
                self._start(self._waiting.popleft(), model)
            elif self._host.is_loading:
                self._look_again_soon()
                return
            elif job.model_name is None:
                self._waiting.popleft().fail(no_model())
            elif not self._running:
                self._load_in_hand = _Load(job.model_name, threading.Event())
                self._on_a_thread(partial(self._load, self._load_in_hand))

    def _look_again_soon(self) -> None:
        if self._next_look:
            self._next_look.cancel()
        self._next_look = asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._advance)

    def _can_start(self, job: Job) -> bool:
        """A job for another model waits for all that are running, and those behind it wait with it."""
        model = self.loaded_model_for(job)
        return len(self._running) < (model.most_guests if model else 1)

    def _start(self, job: Job, model: Model) -> None:
        self._running.add(job)
        self._on_a_thread(partial(self._run, job, model))

    def _run(self, job: Job, model: Model) -> Callable[[], None]:
        job.run(model)
        return partial(self._running.remove, job)

    def _load(self, load: _Load) -> Callable[[], None]:
        name = load.name
        outcome: Model | ApiError
        try:
            # It may have been deleted, or be a remote model that the user has left since the request came.
            outcome = self._host.load(name, load.unwanted) if is_on_disk(name) else not_on_disk(name)
        except CancelledError:
            outcome = model_unloaded()
        except Exception as error:
            may_pass = isinstance(error, CaesuraError) and error.way_out is WayOut.TRY_AGAIN
            outcome = ApiError(503, str(error), code="model_busy") if may_pass else as_api_error(error)
        return partial(self._end_load, load, outcome)

    def _end_load(self, load: _Load, outcome: Model | ApiError) -> None:
        name = load.name
        self._load_in_hand = None
        if load.unwanted.is_set():  # whoever has asked for it since gets a try of their own
            return
        if isinstance(outcome, ApiError):
            for job in [job for job in self._waiting if job.model_name == name]:
                self._waiting.remove(job)
                job.fail(outcome)
        elif self._waiting and self._waiting[0].model_name == name:
            # Even if the host has dropped the model already, or the two would load and unload it for ever.
            self._start(self._waiting.popleft(), outcome)

    def _on_a_thread(self, work: Callable[[], Callable[[], None]]) -> None:
        """`work` gives what is left to do on the event loop."""
        loop = asyncio.get_running_loop()

        def finish(last_step: Callable[[], None]) -> None:
            self._threads.remove(thread)
            last_step()
            self._advance()

        def run() -> None:
            last_step = work()
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(finish, last_step)

        thread = threading.Thread(target=run, name="request", daemon=True)
        self._threads.add(thread)
        thread.start()


def _stopped() -> ApiError:
    return ApiError(503, "The server is stopping; start it again, then resend the request.", code="stopped")
