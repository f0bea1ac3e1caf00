"""How the real window copes with text that is very long, very deep or one endless line.

Each input is shown at two sizes, ten times apart. For the larger, the table gives the longest time for which
the window did not answer, by the clock and in processor time, and where that was. The last column is the
window's work for the larger over its work for the smaller.
"""

import argparse
import asyncio
import base64
import gc
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import qasync
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

from backend import Chat
from backend.generation.inspection import Candidate, Inspection, ScoredToken
from benchmarks.responsiveness.script import ScriptedModel, ScriptedWriter
from gui.state.app import AppState
from gui.views.dialogs.common import show_text_dialog
from gui.views.transcript.transcript import Transcript
from gui.views.widgets import Deferred
from gui.views.widgets.text_views import TextView
from gui.views.window import MainWindow
from gui.worker import Worker

_STREAMED_PIECE = 1000  # characters
_PULSE_MS = 5
_PAUSE_SECONDS = 0.15


def repeated(unit: str, start: str = "", end: str = "") -> Callable[[int], str]:
    return lambda size: start + unit * (size // len(unit)) + end


def nested(opening: str, closing: str, around: str = "") -> Callable[[int], str]:
    def text(size: int) -> str:
        depth = size // len(opening + closing)
        return f"{around}{opening * depth}a{closing * depth}{around}"

    return text


def unbroken(size: int) -> str:
    return base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode()


LONG: dict[str, Callable[[int], str]] = {
    "prose": repeated("A sentence with **bold** and `code` in it, and some more words. " * 4 + "\n\n"),
    "base64": unbroken,
    "spaces": repeated(" ", "a", "a"),
    "nested links": nested("[", "](https://a.example)"),
    "nested formula": nested(r"\frac{1}{", "}", "$$"),
    "table cell": lambda size: f"|a|b|\n|-|-|\n|c|{unbroken(size)}|",
    "line of code": repeated("f(a, b); ", "```c\n"),
    "base64 in code": lambda size: f"```python\n{unbroken(size)}\n```",
    "JSON": repeated('  "a": [1, 2],\n', "{\n"),
    "accents": repeated("a" + "\u0301\u0316" * 2000),
    "mixed scripts": repeated("aש重"),
}
# These have a mark or a line every few characters, and are tried at a sixth of the size.
DENSE: dict[str, Callable[[int], str]] = {
    **{f"run of {mark}": repeated(mark) for mark in "[]*_~`$<>#-|\\{"},
    "short lines": repeated("a\n"),
    "short paragraphs": repeated("a\n\n"),
    "nested emphasis": nested("*a ", " a*"),
    "nested lists": repeated("".join(f"{'  ' * depth}- a\n" for depth in range(50))),
    "nested quotes": repeated(f"{'>' * 100} a\n"),
    "one list item": repeated("  - a\n", "- a\n"),
    "open formulas": repeated(r"\( $a \[ "),
    "many formulas": lambda size: " ".join(f"$x_{{{number}}}$" for number in range(size // 11)),
    "long table": repeated("| one | two | three |\n", "|a|b|c|\n|-|-|-|\n"),
    "wide table": repeated("|a" * 40 + "|\n", "|a" * 40 + "|\n" + "|-" * 40 + "|\n"),
    "styles in a cell": repeated("*a* ", "|a|b|\n|-|-|\n|c|", "|"),
    "breaks in a cell": repeated("a<br>", "|a|b|\n|-|-|\n|c|", "|"),
    "lines of code": repeated("int a = f(b);\n", "```c\n"),
    "code cards": repeated("```\na\n```\n"),
    "joined emoji": repeated("👨\u200d"),
}
REPLIES = LONG | DENSE
ELSEWHERE = ("user's message", "reasoning", "editor", "tokens", "dialog")


@dataclass
class Cost:
    work: float = 0
    stall: float = 0
    processor_stall: float = 0
    where: str = ""


class Meter:
    """Watches the event loop by a pulse that it ought to answer every few milliseconds."""

    def __init__(self) -> None:
        self.cost = Cost()
        self.step = ""
        self._clock = time.perf_counter()
        self._processor = self._started = time.thread_time()
        self._pulse = QTimer(interval=_PULSE_MS, timerType=Qt.TimerType.PreciseTimer)
        self._pulse.timeout.connect(self._beat)
        self._pulse.start()

    def stop(self) -> Cost:
        self._pulse.stop()
        self.cost.work = time.thread_time() - self._started
        return self.cost

    def _beat(self) -> None:
        self.cost.stall = max(self.cost.stall, time.perf_counter() - self._clock)
        if time.thread_time() - self._processor > self.cost.processor_stall:
            self.cost.processor_stall = time.thread_time() - self._processor
            self.cost.where = self.step
        self._clock = time.perf_counter()
        self._processor = time.thread_time()


class Trials:
    def __init__(self) -> None:
        self._model = ScriptedModel()
        worker = Worker(asyncio.get_running_loop())
        self._state = AppState(worker)
        self._window = MainWindow(self._state)
        worker.model = self._model
        self._state.model.info = self._model.info
        self._state.model.changed.emit()
        self._window.resize(1240, 800)
        self._window.show()
        for part in self._window.findChildren(Deferred):
            part.content()
        self._transcript = self._window.findChildren(Transcript)[0]
        sys.setswitchinterval(0.0002)  # as the app does
        gc.freeze()  # as the worker does once it has loaded a model

    async def as_reply(self, text: str) -> Cost:
        state = self._state
        pieces = [text[start : start + _STREAMED_PIECE] for start in range(0, len(text), _STREAMED_PIECE)]
        self._model.next_writer = ScriptedWriter([], pieces)
        self._model.next_writer.go.set()
        state.chats.set_draft("Go on.")
        chat = state.chats.current
        return await self._cost_of(
            {
                "streaming": state.replies.send,
                "leaving": state.chats.new,
                "opening": lambda: state.chats.open(chat.id),
                **self._resizing_and_finding(text),
            }
        )

    async def in_place(self, place: str, text: str) -> Cost:
        chat = Chat()
        chat.add("user", text if place in ("user's message", "editor") else "Go on.")
        chat.add("assistant", "Done.").reasoning = text if place == "reasoning" else ""
        starts = range(0, len(text) if place == "tokens" else 0, 4)
        tokens = [ScoredToken(Candidate(text[start : start + 4], start % 7 / 7), []) for start in starts]

        def show_tokens() -> None:
            self._state.inspector.message = chat.messages[-1]
            self._state.inspector.result = Inspection(tokens, None)
            self._state.inspector.changed.emit()

        actions: dict[str, Callable[[], object]] = {
            "user's message": lambda: self._click("Show all"),
            "reasoning": lambda: self._click("Reasoning"),
            "editor": self._transcript.edit_last_question,
            "tokens": show_tokens,
            "dialog": lambda: show_text_dialog(self._window, "Text", "", text),
        }
        opening = partial(self._state.chats.add, chat, False)
        return await self._cost_of(
            {"opening": opening, "showing": actions[place], **self._resizing_and_finding(text)}
        )

    def _resizing_and_finding(self, text: str) -> dict[str, Callable[[], object]]:
        return {
            "resizing": lambda: self._transcript.setMaximumWidth(500),
            "finding": lambda: self._state.search.find(text[len(text) // 2 :][:3]),
            "closing": self._close_all,
            "resizing back": lambda: self._transcript.setMaximumWidth(5000),
        }

    def _close_all(self) -> None:
        for dialog in self._window.findChildren(QDialog):
            dialog.close()
        self._state.chats.new()

    def _click(self, text: str) -> None:
        buttons = self._window.findChildren(QAbstractButton)
        next(button for button in buttons if button.isVisible() and button.text().strip() == text).click()

    async def _cost_of(self, steps: dict[str, Callable[[], object]]) -> Cost:
        meter = Meter()
        for step, action in steps.items():
            meter.step = step
            action()
            await asyncio.sleep(_PAUSE_SECONDS)
            while self._state.replies.active or not all(
                map(_is_settled, self._window.findChildren(TextView))
            ):
                await asyncio.sleep(_PAUSE_SECONDS)
        return meter.stop()


def _is_settled(view: TextView) -> bool:
    return not view.isVisible() or (view.is_drawn and view.document().textWidth() == view.viewport().width())


async def measure(size: int, only: list[str]) -> None:
    trials = Trials()
    cases = {name: (trials.as_reply, make) for name, make in REPLIES.items()}
    for place in ELSEWHERE:
        for name in ("base64", "short lines"):
            cases[f"{place}: {name}"] = (partial(trials.in_place, place), REPLIES[name])
    await trials.as_reply("What is imported on first use is not timed: $x$\n```c\nx\n```\n```python\nx\n```")
    print(f"{'input':28}{'length':>8}{'stall ms':>9}{'processor':>10}  {'while':14}{'work s':>7}{'ratio':>6}")
    for name, (trial, make) in cases.items():
        if only and not any(wanted in name for wanted in only):
            continue
        length = size // 6 if name in DENSE else size
        small = await trial(make(length // 10))
        large = await trial(make(length))
        stalls = f"{1000 * large.stall:9.0f}{1000 * large.processor_stall:10.0f}"
        print(
            f"{name:28}{length:8}{stalls}  {large.where:14}{large.work:7.1f}{large.work / small.work:6.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="parts of the names of the inputs to try")
    parser.add_argument("--size", type=int, default=300_000, help="characters in the larger text")
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as home:
        os.environ["CAESURA_HOME"] = home
        with qasync.QEventLoop(QApplication([])) as loop:
            loop.run_until_complete(measure(arguments.size, arguments.only))


if __name__ == "__main__":
    main()
