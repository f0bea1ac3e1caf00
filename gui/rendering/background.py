"""Slow parts of drawing, on a thread of their own: a formula or a first lexer takes several frames."""

import queue
import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

Argument = TypeVar("Argument", bound=Hashable)
Result = TypeVar("Result")
_Job = tuple[Callable[[Any], Any], Hashable]  # a function and its argument

_MOST_RESULTS_KEPT = 1000


class Background(QObject):
    arrived = Signal()  # a result is there, so whoever was given None can ask again

    def __init__(self) -> None:
        super().__init__()
        self._results: dict[_Job, Any] = {}  # oldest first
        self._pending: set[_Job] = set()
        self._queue: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="drawing", daemon=True).start()

    def result(self, work: Callable[[Argument], Result], argument: Argument) -> Result | None:
        """`work(argument)`, or None until it has been computed. `work` must neither raise nor give None."""
        job = (work, argument)
        result = self._results.get(job)
        if result is None and job not in self._pending:
            self._pending.add(job)
            self._queue.put(job)
        return result

    def _serve(self) -> None:
        while True:
            job = self._queue.get()
            if len(self._results) >= _MOST_RESULTS_KEPT:
                oldest = next(iter(self._results))
                del self._results[oldest]

            work, argument = job
            self._results[job] = work(argument)
            self._pending.discard(job)
            self.arrived.emit()


@cache
def background() -> Background:
    return Background()
