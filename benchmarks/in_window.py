"""What the benchmarks that drive the real window share."""

import asyncio
import gc
import os
import sys
import tempfile
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager

import qasync
from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QApplication

from backend import Model
from gui.state.app import AppState
from gui.views.window import MainWindow
from gui.worker import Worker


@contextmanager
def temporary_home() -> Iterator[None]:
    """Keeps a benchmark away from the user's own chats."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["CAESURA_HOME"] = home
        yield


def run_in_qt(work: Coroutine[None, None, None]) -> None:
    with qasync.QEventLoop(QApplication([])) as loop:
        loop.run_until_complete(work)


def window_with(model: Model) -> tuple[AppState, MainWindow]:
    """A window, not shown yet, that acts as if it had loaded this model."""
    worker = Worker(asyncio.get_running_loop())
    state = AppState(worker)
    window = MainWindow(state)
    worker.model = model
    state.model.info = model.info
    state.model.changed.emit()
    return state, window


def tune_python_as_the_app_does() -> None:
    sys.setswitchinterval(0.0002)
    gc.freeze()  # the worker does this once it has loaded a model


async def until(condition: Callable[[], object], signal: SignalInstance) -> None:
    """Waits for `condition`, which is tried again each time that `signal` is emitted."""
    changed = asyncio.Event()
    signal.connect(changed.set)
    while not condition():
        await changed.wait()
        changed.clear()


async def until_reply_ends(state: AppState) -> None:
    await until(lambda: not state.replies.active, state.replies.changed)
