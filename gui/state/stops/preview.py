"""Tries keywords on text away from the window's thread, since a pattern can be slow."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backend import CaesuraError, StopKeyword
from backend.stops.advice import Cut, find_cut
from gui.worker import Worker

LONGEST_TEXT = 10_000
MOST_REPLIES = 30


@dataclass(frozen=True)
class Trial:
    cuts: list[tuple[StopKeyword, Cut]]
    tried: int
    error: str = ""


class Trials:
    """One runs at a time, and only the latest is reported."""

    def __init__(self, worker: Worker, show: Callable[[Trial], None]) -> None:
        self._worker, self._show = worker, show
        self._wanted: tuple[Sequence[StopKeyword], list[str]] | None = None
        self._is_running = False

    def start(self, keywords: Sequence[StopKeyword], texts: list[str]) -> None:
        self._wanted = keywords, texts
        if not self._is_running:
            self._run(self._wanted)

    def cancel(self) -> None:
        self._wanted = None

    def _run(self, job: tuple[Sequence[StopKeyword], list[str]]) -> None:
        def work() -> Trial:
            keywords, texts = job
            try:
                found = [find_cut(keywords, text[:LONGEST_TEXT]) for text in texts if self._wanted is job]
            except CaesuraError as error:
                return Trial([], len(texts), str(error))
            return Trial(list(filter(None, found)), len(texts))

        def finish(done: asyncio.Future[Trial]) -> None:
            self._is_running = False
            if self._wanted is job:
                self._show(done.result())
            elif self._wanted:
                self._run(self._wanted)

        self._is_running = True
        self._worker.elsewhere(work).add_done_callback(finish)
