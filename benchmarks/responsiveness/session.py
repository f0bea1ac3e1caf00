"""The real window with a scripted model, and what can be timed in it."""

import asyncio
import gc
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from itertools import pairwise
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.common import Figures
from benchmarks.responsiveness.script import ScriptedModel, ScriptedWriter, tokens_of
from benchmarks.window import until
from gui.state.app import AppState
from gui.views.window import MainWindow
from gui.worker import Worker

_MEASURED_TOKENS = 1500
_FRAMES_A_SECOND = 15


class Session:
    def __init__(self) -> None:
        self._model = ScriptedModel()
        worker = Worker(asyncio.get_running_loop())
        self.state = AppState(worker)
        self.window = MainWindow(self.state)
        worker.model = self._model
        self.state.model.info = self._model.info
        self.state.model.changed.emit()
        self.window.show()
        sys.setswitchinterval(0.0002)  # as the app does
        gc.freeze()  # as the worker does once it has loaded a model

    async def settle(self) -> None:
        """Until the window's thread has nothing more to do."""
        while True:
            before = time.thread_time()
            await asyncio.sleep(0.15)
            if time.thread_time() - before < 0.003:
                return

    async def work_of(self, action: Callable[[], object]) -> float:
        """The window thread's time for an action and all that follows from it."""
        await self.settle()
        started = time.thread_time()
        action()
        await self.settle()
        return time.thread_time() - started

    async def stream(self, kind: str, length: int) -> Figures:
        """Times a reply's last tokens. A frame is the loop's longest pause in each 15th of a second."""
        tokens = tokens_of(kind, max(length, _MEASURED_TOKENS))
        writer = self._send(tokens[:-_MEASURED_TOKENS], tokens[-_MEASURED_TOKENS:])
        reply = self.state.chats.current.tree[-1]
        start = len("".join(writer.at_once))
        await until(lambda: len(reply.text) >= start - 1, self.state.replies.streamed)
        await self.settle()
        beats: list[float] = []
        pulse = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        pulse.timeout.connect(lambda: beats.append(time.perf_counter()))
        pulse.start()
        idle = await self._thread_share(asyncio.sleep(0.3))
        first = len(beats)
        started = time.perf_counter()
        work = time.thread_time()
        writer.go.set()
        await until(lambda: not self.state.replies.active, self.state.replies.changed)
        work = time.thread_time() - work - idle * (time.perf_counter() - started)
        await asyncio.sleep(0.1)
        pulse.stop()
        frames: dict[int, float] = {}
        for earlier, later in pairwise(beats[first:]):
            frame = int(later * _FRAMES_A_SECOND)
            frames[frame] = max(frames.get(frame, 0), later - earlier)
        return {
            "µs a token": 1e6 * work / _MEASURED_TOKENS,
            "median frame ms": 1e3 * statistics.median(frames.values()),
            "longest ms": 1e3 * max(frames.values()),
            "frames": len(frames),
            "over 16 ms": sum(pause > 0.016 for pause in frames.values()),
        }

    async def import_file(self, path: Path) -> Figures:
        process = psutil.Process()
        notices = self.state.notices
        memory = [process.memory_info().rss]
        started = time.perf_counter()
        pauses: list[float] = []
        self.state.imports.open([path])
        while not {"imported", "file"} & notices.showing.keys():
            before = time.perf_counter()
            self.state.chats.set_draft(str(len(pauses)))  # so that the window saves meanwhile
            await asyncio.sleep(0.05)
            pauses.append(time.perf_counter() - before - 0.05)
            memory.append(process.memory_info().rss)
        assert "file" not in notices.showing, notices.showing
        return {
            "chats": len(self.state.chats.all_ids()),
            "seconds": time.perf_counter() - started,
            "added MB of memory": (max(memory) - memory[0]) / 1e6,
            "longest pause ms": 1e3 * max(pauses),
            "99th percentile ms": 1e3 * statistics.quantiles(pauses, n=100)[-1],
        }

    async def memory_after_replies(self, count: int) -> float:
        for _ in range(count):
            self._send(tokens_of("prose", 100), []).go.set()
            await until(lambda: not self.state.replies.active, self.state.replies.changed)
        await self.settle()
        return float(psutil.Process().memory_info().rss / 1e6)

    async def timers_fired_while_idle(self, seconds: float) -> int:
        """With the focus outside a text box, whose cursor Qt blinks."""
        fired: list[object] = []

        class Counter(QObject):
            def eventFilter(self, target: QObject, event: QEvent) -> bool:
                fired.extend([target] * (event.type() == QEvent.Type.Timer))
                return False

        application = QApplication.instance()
        counter = Counter()
        assert application
        self.window.setFocus()
        await asyncio.sleep(1)
        application.installEventFilter(counter)
        await asyncio.sleep(seconds)
        application.removeEventFilter(counter)
        return sum("qasync" not in type(target).__module__ for target in fired)  # not this sleep's own

    def _send(self, at_once: list[str], paced: list[str]) -> ScriptedWriter:
        writer = self._model.next_writer = ScriptedWriter(at_once, paced)
        self.state.chats.set_draft("Go on.")
        self.state.replies.send()
        return writer

    @staticmethod
    async def _thread_share(waiting: Awaitable[None]) -> float:
        started = time.perf_counter()
        work = time.thread_time()
        await waiting
        return (time.thread_time() - work) / (time.perf_counter() - started)
