"""How the real window copes with text that is very long, very deep or one endless line.

Each input is shown at two sizes, ten times apart. For the larger, the table gives the longest time for which
the window did not answer, by the clock and in processor time, and where that was. The last column is the
window's work for the larger over its work for the smaller.
"""

import argparse
import asyncio
import base64
import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QAbstractButton, QDialog

from backend import Chat
from backend.generation.inspection import Candidate, Inspection, ScoredToken
from benchmarks.common import pieces_of
from benchmarks.in_window import run_in_qt, temporary_home, tune_python_as_the_app_does, window_with
from benchmarks.responsiveness.script import ScriptedModel, ScriptedWriter
from gui.views.dialogs.common import show_text_dialog
from gui.views.transcript.transcript import Transcript
from gui.views.widgets import Deferred
from gui.views.widgets.text_views import TextView

_STREAMED_PIECE = 1000  # characters
_TOKEN_LENGTH = 4  # characters
_PULSE_MS = 5
_PAUSE_SECONDS = 0.15
_WARM_UP = "What is imported on first use is not timed: $x$\n```c\nx\n```\n```python\nx\n```"

TextMaker = Callable[[int], str]  # gives a text of about that many characters
Steps = dict[str, Callable[[], object]]  # what the user does, by name


def repeated(unit: str, start: str = "", end: str = "") -> TextMaker:
    return lambda size: start + unit * (size // len(unit)) + end


def nested(opening: str, closing: str, around: str = "") -> TextMaker:
    def text(size: int) -> str:
        depth = size // len(opening + closing)
        return f"{around}{opening * depth}a{closing * depth}{around}"

    return text


def unbroken(size: int) -> str:
    return base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode()


LONG: dict[str, TextMaker] = {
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
DENSE: dict[str, TextMaker] = {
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
# The places other than a reply in which the window shows text.
ELSEWHERE = ("user's message", "reasoning", "editor", "tokens", "dialog")


@dataclass
class Cost:
    """All in seconds."""

    work: float = 0  # the processor time of the window's thread
    stall: float = 0  # the longest time without an answer, by the clock
    processor_stall: float = 0  # the same in processor time
    where: str = ""  # the step in which that was


class Meter:
    """Watches the event loop by a pulse that it ought to answer every few milliseconds."""

    def __init__(self) -> None:
        self.cost = Cost()
        self.step = ""
        self._started = time.thread_time()
        self._last_beat = time.perf_counter()
        self._last_beat_in_processor_time = self._started
        self._pulse = QTimer(interval=_PULSE_MS, timerType=Qt.TimerType.PreciseTimer)
        self._pulse.timeout.connect(self._beat)
        self._pulse.start()

    def stop(self) -> Cost:
        self._pulse.stop()
        self.cost.work = time.thread_time() - self._started
        return self.cost

    def _beat(self) -> None:
        stall = time.perf_counter() - self._last_beat
        processor_stall = time.thread_time() - self._last_beat_in_processor_time
        self.cost.stall = max(self.cost.stall, stall)
        if processor_stall > self.cost.processor_stall:
            self.cost.processor_stall = processor_stall
            self.cost.where = self.step
        self._last_beat = time.perf_counter()
        self._last_beat_in_processor_time = time.thread_time()


class Trials:
    """One window, in which each text is shown in turn."""

    def __init__(self) -> None:
        self._model = ScriptedModel()
        self._state, self._window = window_with(self._model)
        self._window.resize(1240, 800)
        self._window.show()
        for part in self._window.findChildren(Deferred):
            part.content()
        self._transcript = self._window.findChildren(Transcript)[0]
        tune_python_as_the_app_does()

    async def as_reply(self, text: str) -> Cost:
        state = self._state
        self._model.next_writer = ScriptedWriter([], pieces_of(text, _STREAMED_PIECE))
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
        reply = chat.add("assistant", "Done.")
        if place == "reasoning":
            reply.reasoning = text
        tokens = _scored_tokens(text) if place == "tokens" else []

        def show_tokens() -> None:
            self._state.inspector.message = chat.messages[-1]
            self._state.inspector.result = Inspection(tokens, None)
            self._state.inspector.changed.emit()

        ways_to_show: Steps = {
            "user's message": lambda: self._click("Show all"),
            "reasoning": lambda: self._click("Reasoning"),
            "editor": self._transcript.edit_last_question,
            "tokens": show_tokens,
            "dialog": lambda: show_text_dialog(self._window, "Text", "", text),
        }
        return await self._cost_of(
            {
                "opening": partial(self._state.chats.add, chat, False),
                "showing": ways_to_show[place],
                **self._resizing_and_finding(text),
            }
        )

    def _resizing_and_finding(self, text: str) -> Steps:
        middle = len(text) // 2
        return {
            "resizing": lambda: self._transcript.setMaximumWidth(500),
            "finding": lambda: self._state.search.find(text[middle : middle + 3]),
            "closing": self._close_all,
            "resizing back": lambda: self._transcript.setMaximumWidth(5000),
        }

    def _close_all(self) -> None:
        for dialog in self._window.findChildren(QDialog):
            dialog.close()
        self._state.chats.new()

    def _click(self, text: str) -> None:
        buttons = self._window.findChildren(QAbstractButton)
        matching = (button for button in buttons if button.isVisible() and button.text().strip() == text)
        next(matching).click()

    async def _cost_of(self, steps: Steps) -> Cost:
        meter = Meter()
        for step, action in steps.items():
            meter.step = step
            action()
            await asyncio.sleep(_PAUSE_SECONDS)
            while self._is_busy():
                await asyncio.sleep(_PAUSE_SECONDS)
        return meter.stop()

    def _is_busy(self) -> bool:
        if self._state.replies.active:
            return True
        return not all(_is_settled(view) for view in self._window.findChildren(TextView))


def _is_settled(view: TextView) -> bool:
    if not view.isVisible():
        return True
    return view.is_drawn and view.document().textWidth() == view.viewport().width()


def _scored_tokens(text: str) -> list[ScoredToken]:
    """The probabilities are made up, and differ so that neighbouring tokens get different colours."""
    tokens = []
    for index, piece in enumerate(pieces_of(text, _TOKEN_LENGTH)):
        probability = (index * _TOKEN_LENGTH % 7) / 7
        tokens.append(ScoredToken(Candidate(piece, probability), []))
    return tokens


async def measure(size: int, only: list[str]) -> None:
    trials = Trials()
    cases = {name: (trials.as_reply, make) for name, make in REPLIES.items()}
    for place in ELSEWHERE:
        for name in ("base64", "short lines"):
            cases[f"{place}: {name}"] = (partial(trials.in_place, place), REPLIES[name])

    await trials.as_reply(_WARM_UP)
    print(f"{'input':28}{'length':>8}{'stall ms':>9}{'processor':>10}  {'while':14}{'work s':>7}{'ratio':>6}")
    for name, (trial, make) in cases.items():
        if only and not any(wanted in name for wanted in only):
            continue
        length = size // 6 if name in DENSE else size
        small = await trial(make(length // 10))
        large = await trial(make(length))
        stalls = f"{1000 * large.stall:9.0f}{1000 * large.processor_stall:10.0f}"
        work = f"{large.work:7.1f}{large.work / small.work:6.1f}"
        print(f"{name:28}{length:8}{stalls}  {large.where:14}{work}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="parts of the names of the inputs to try")
    parser.add_argument("--size", type=int, default=300_000, help="characters in the larger text")
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with temporary_home():
        run_in_qt(measure(arguments.size, arguments.only))


if __name__ == "__main__":
    main()
