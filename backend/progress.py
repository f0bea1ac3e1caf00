"""How a long download or load reports back, and learns that it should stop."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from backend.errors import CancelledError

Stage = Literal["download", "load", "compile", "read", "index"]


@dataclass(frozen=True)
class LoadProgress:
    """Bytes downloaded, tensors loaded, pages read or passages indexed. `total` is 0 while not known."""

    stage: Stage
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Reporter:
    """Each report is also where a cancel is noticed: it raises `CancelledError` once `cancel` is set."""

    on_progress: Callable[[LoadProgress], None] | None = None
    cancel: threading.Event | None = None

    def __call__(self, stage: Stage, done: int = 0, total: int = 0) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError
        if self.on_progress:
            self.on_progress(LoadProgress(stage, done, total))
