"""Decode speed in the real window, beside the command line's. It needs a display."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable

import qasync
from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QApplication

from benchmarks.common import parse_arguments
from gui.state.app import AppState
from gui.state.models.model import Choice
from gui.views.window import MainWindow
from gui.worker import Worker

PROMPT = "Explain how vaccines work, with a numbered list of steps."
TOKENS = 256


async def until(condition: Callable[[], object], signal: SignalInstance) -> None:
    changed = asyncio.Event()
    signal.connect(changed.set)
    while not condition():
        await changed.wait()
        changed.clear()


def in_terminal(name: str) -> float:
    options = ["--model", name, "--temperature", "0", "--max-tokens", str(TOKENS), "--json"]
    output = subprocess.check_output([sys.executable, "-m", "backend.cli", "ask", PROMPT, *options])
    return float(json.loads(output)["tokens_per_second"])


async def in_window(state: AppState) -> float:
    state.chats.new()
    state.chats.change_settings(temperature=0, max_tokens=TOKENS)
    state.chats.set_draft(PROMPT)
    state.replies.send()
    await until(lambda: not state.replies.active, state.replies.changed)
    ending = state.chats.current.messages[-1].ending
    assert ending and ending.tokens_per_second
    return ending.tokens_per_second


async def compare(name: str, runs: int) -> None:
    state = AppState(Worker(asyncio.get_running_loop()))
    window = MainWindow(state)
    window.show()
    state.model.choose(Choice(name))
    await until(lambda: state.model.info, state.model.changed)
    pairs = [(await in_window(state), in_terminal(name)) for _ in range(runs)]
    shown, printed = map(statistics.median, zip(*pairs, strict=True))
    print(f"window {shown:.1f} tokens a second, command line {printed:.1f}, ratio {shown / printed:.2f}")
    state.shut_down()


def main() -> None:
    arguments = parse_arguments(__doc__)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CAESURA_HOME"] = home
        with qasync.QEventLoop(QApplication([])) as loop:
            loop.run_until_complete(compare(arguments.model, arguments.runs))


if __name__ == "__main__":
    main()
