"""Runs the app in processes that are killed or starved. Each report is a line of JSON on a pipe.

They are forked from this process, which has done the imports and started no thread.
"""

import asyncio
import json
import os
import random
import resource
import select
import signal
import sys
import time
from contextlib import closing
from pathlib import Path

import qasync
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from backend import Chat
from backend.storage.store import Store
from benchmarks.responsiveness.script import ScriptedModel, ScriptedWriter
from gui.state.app import AppState
from gui.theme import theme
from gui.worker import Worker

LANES = 10
SLACK_SECONDS = 1.0
NOBODY = 65534


def import_what_a_reply_needs():
    """A fork has no time for that, and a starved process may not be allowed to read the modules."""
    model = ScriptedModel()
    model.next_writer = ScriptedWriter([], ["ok"])
    model.next_writer.go.set()
    list(model.reply(Chat(), "Hi"))


def start_app(application):
    loop = qasync.QEventLoop(application)
    asyncio.set_event_loop(loop)
    state = AppState(Worker(loop))
    model = ScriptedModel()
    state.worker.model = model
    state.model.info = model.info
    return loop, state


def talk(state, text, tokens):
    writer = state.worker.model.next_writer = ScriptedWriter([], [f" w{n}" for n in range(tokens)])
    writer.go.set()
    state.chats.set_draft(text)
    state.replies.send() if text else state.replies.resume()


def chat_until_killed(pipe, chance):
    def report(**fields):
        os.write(pipe, json.dumps({"at": time.monotonic()} | fields).encode() + b"\n")

    def go_on():
        messages = state.chats.current.messages
        goes_on = bool(messages) and messages[-1].is_unfinished and chance.random() < 0.5
        talk(state, "" if goes_on else f"question {chance.random()}", chance.choice([20, 200, 900]))
        question = state.chats.current.messages[-2]
        report(sent=question.id, text=question.text)

    report()
    loop, state = start_app(QApplication([]))
    state.replies.streamed.connect(
        lambda reply: report(reply=reply.id, length=len(reply.text), done=bool(reply.ending))
    )
    state.replies.finished.connect(lambda: QTimer.singleShot(0, go_on))
    go_on()
    loop.run_forever()


def check(home, reports):
    """Gives whether the process died in mid-reply."""
    with closing(Store(home / "chats.db")) as store:
        stored = {m.id: m for summary in store.summaries() for m in store.load(summary.id).tree}
    for report in reports:
        if "sent" in report:
            assert stored[report["sent"]].text == report["text"]
        elif "reply" in report and (report["done"] or report["at"] < reports[-1]["at"] - SLACK_SECONDS):
            assert len(stored[report["reply"]].text) >= report["length"]
            assert stored[report["reply"]].ending or not report["done"]
    cut = [message for message in stored.values() if message.role == "assistant" and not message.ending]
    assert all(message.is_unfinished and message.can_continue for message in cut)
    return "reply" in reports[-1] and stored[reports[-1]["reply"]] in cut


def kill_at_random(folder, kills):
    chance = random.Random(0)
    in_mid_reply = 0
    for _ in range(kills // LANES):
        running = []
        for lane in range(LANES):
            home, (reading, writing), seed = folder / str(lane), os.pipe(), chance.random()
            if not (child := os.fork()):
                os.environ["CAESURA_HOME"] = str(home)
                chat_until_killed(writing, random.Random(seed))
            os.close(writing)
            assert select.select([reading], [], [], 60)[0]
            running.append((time.monotonic() + chance.uniform(0, 2), child, home, reading))
        for moment, child, _, _ in sorted(running):
            time.sleep(max(0, moment - time.monotonic()))
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
        for _, _, home, reading in running:
            with os.fdopen(reading) as pipe:
                in_mid_reply += check(home, [json.loads(line) for line in pipe])
    print(in_mid_reply)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def starve(folder, how):
    """A limit on file size fails writes as a full disk does. For root, no folder is read-only."""
    home = folder / "home"
    os.environ["CAESURA_HOME"] = str(home)
    with closing(Store(home / "chats.db")):
        pass
    application = QApplication([])  # while Qt's own files can still be read
    theme()
    if how == "read-only":
        home.chmod(0o500)
        os.seteuid(NOBODY if os.getuid() == 0 else os.getuid())
    loop, state = start_app(application)
    if how == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))

    async def use():
        talk(state, "Hi", 3)
        await until(lambda: not state.replies.active)
        notice = state.notices.showing["saving"]
        rescued = []
        assert notice.is_error and not state.closing.may_close()
        state.saver.rescue_asked.connect(rescued.extend)
        notice.action()
        os.seteuid(os.getuid())
        state.exports.save(rescued, folder / "rescued.json", "json", None)
        await until(lambda: "file" in state.notices.showing)
        home.chmod(0o700)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        await until(lambda: "saving" not in state.notices.showing)

    loop.run_until_complete(use())


if __name__ == "__main__":
    mode = sys.argv[1]
    folder = Path(sys.argv[2])
    import_what_a_reply_needs()
    kill_at_random(folder, 200) if mode == "kill" else starve(folder, mode)
    sys.stdout.flush()
    os._exit(0)
