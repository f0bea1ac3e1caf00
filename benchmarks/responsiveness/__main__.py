"""Prints each figure at the usual size, or with --scale 10 at ten times that."""

import argparse
import os
import statistics
import tempfile
from contextlib import closing
from functools import partial

import qasync
from PySide6.QtWidgets import QApplication

from backend.files import data_folder
from backend.storage.store import Store
from benchmarks.common import Figures, seconds
from benchmarks.responsiveness.launch import launch_times
from benchmarks.responsiveness.script import long_chat, words, write_chatgpt_export
from benchmarks.responsiveness.session import Session

_PARTS = ("launch", "search", "open", "stream", "idle", "import")


def show(name: str, figures: Figures) -> None:
    print(f"{name}: " + ", ".join(f"{key} {value:.3g}" for key, value in figures.items()), flush=True)


def fill_store(scale: int, with_library: bool) -> tuple[str, str]:
    short = long_chat(50)
    long = long_chat(5000 * scale)
    with closing(Store.open_default()) as store, store.writing():
        for _ in range(10_000 * scale * with_library):
            store.save(long_chat(4))
        for chat in (short, long):
            store.save(chat)
        store.set_preference("open_chat", short.id)
    return short.id, long.id


async def open_and_resize(session: Session, chat_id: str) -> Figures:
    chats = session.state.chats
    opening = []
    resizing = []
    for turn in range(5):
        chats.new()
        opening.append(await session.work_of(partial(chats.open, chat_id)))
        resizing.append(await session.work_of(partial(session.window.resize, 1100 + 140 * (turn % 2), 800)))
    return {"open ms": 1e3 * statistics.median(opening), "resize ms": 1e3 * statistics.median(resizing)}


async def in_window(parts: list[str], scale: int, short: str, long: str) -> None:
    session = Session()
    chats = session.state.chats
    if "search" in parts:
        queries = ["the", "t", "th", "eta", "nowhere", "the .", *(words(2)[4:] for _ in range(10)), words(4)]
        times = [1e3 * seconds(partial(session.state.search.everywhere, query)) for query in queries]
        show(
            f"search in {len(chats.all_ids()):,} chats",
            {"median ms": statistics.median(times), "slowest ms": max(times)},
        )
    if "open" in parts:
        show("50 messages", await open_and_resize(session, short))
        show(f"{5000 * scale:,} messages", await open_and_resize(session, long))
    if "stream" in parts:
        chats.new()
        show("first code block, which loads its font and lexer", await session.stream("code", 0))
        for kind in ("prose", "code", "table"):
            for length in (0, 20_000 * scale):
                chats.new()
                show(f"{kind} after {length:,} tokens", await session.stream(kind, length))
        chats.open(long)
        show(f"prose in {5000 * scale:,} messages", await session.stream("prose", 0))
    if "idle" in parts:
        chats.new()
        memory = {
            f"MB after {done}": await session.memory_after_replies(count)
            for count, done in ((100, 100), (500, 600))
        }
        show("idle", memory | {"timers in 3 s": await session.timers_fired_while_idle(3)})
    if "import" in parts:
        write_chatgpt_export(export := data_folder() / "conversations.json", 500)
        show("importing 500 MB", await session.import_file(export))
    session.state.shut_down()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=list(_PARTS[:-1]))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["CAESURA_HOME"] = home
        short, long = fill_store(
            arguments.scale, with_library=bool({"launch", "search"} & set(arguments.only))
        )
        if "launch" in arguments.only:
            ours, empty = launch_times()
            show("launch", {"seconds": ours, "empty window": empty, "ratio": ours / empty})
        with qasync.QEventLoop(QApplication([])) as loop:
            loop.run_until_complete(in_window(arguments.only, arguments.scale, short, long))


if __name__ == "__main__":
    main()
