"""Slow parts of drawing, on a thread of their own: a formula or a first lexer takes several frames."""

import queue
import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

K = TypeVar("K", bound=Hashable)
R = TypeVar("R")
_KEPT = 1000
_Job = tuple[Callable[[Any], Any], Hashable]


class Background(QObject):
    arrived = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._results: dict[_Job, Any] = {}
        self._asked: set[_Job] = set()
        self._queue: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="drawing", daemon=True).start()

    def result(self, work: Callable[[K], R], key: K) -> R | None:
        """None until it is there. `work` must neither raise nor give None."""
        if (known := self._results.get(job := (work, key))) is None and job not in self._asked:
            self._asked.add(job)
            self._queue.put(job)
        return known

    def _serve(self) -> None:
        while job := self._queue.get():
            if len(self._results) >= _KEPT:
                del self._results[next(iter(self._results))]
            self._results[job] = job[0](job[1])
            self._asked.discard(job)
            self.arrived.emit()


@cache
def background() -> Background:
    return Background()
