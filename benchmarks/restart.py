"""The first token of a long chat after a restart: with its cache on disk, against reading it all again.

    python -m benchmarks.restart [--model NAME] [--tokens 4000] [--runs 3]

Each figure comes from a fresh process, and leaves out the load of the model. The cache is read once from the
system's page cache, and once after its files were evicted from there, which only Linux can be asked to do.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import SUPPRESS
from contextlib import closing
from functools import partial
from pathlib import Path

from backend import Chat, Finished, Settings, load_model
from backend.files import cache_folder
from backend.runtime.local_model import LocalModel
from backend.storage import chat_caches
from backend.storage.store import Store
from benchmarks.common import Arms, Figures, argument_parser, interleaved, pieces_of, prose, seconds

_TARGET = 0.1  # of the cold time
_QUESTION = "What have we talked about? Answer in one sentence."
_MESSAGE_CHARACTERS = 400
_LAST_TURNS = 150  # tokens, about, that come after the messages of prose


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--tokens", type=int, default=4000)
    parser.add_argument("--child", choices=["begin", "return"], help=SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        model = load_model(arguments.model, device="cpu")
        assert isinstance(model, LocalModel)
        figures = (
            _begin_chat(model, arguments.tokens) if arguments.child == "begin" else _return_to_chat(model)
        )
        print(json.dumps(figures))
        return

    command = [sys.executable, "-m", "benchmarks.restart", *sys.argv[1:], "--child"]
    # Not in the usual folder for temporary files, which may be in memory.
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="restart-", dir=cache_folder()) as scratch:
        original = Path(scratch) / "original"
        begun = _in_child([*command, "begin"], original)
        states = ["cold", "in the page cache", *(["evicted"] if sys.platform == "linux" else [])]
        arms: Arms = {state: partial(_restart, [*command, "return"], original, state) for state in states}
        _report(arguments.model, begun, interleaved(arms, arguments.runs))


def _begin_chat(model: LocalModel, tokens: int) -> Figures:
    chat = Chat(
        settings=Settings(temperature=0, max_tokens=32, context_length=tokens + 1000), keeps_cache=True
    )
    texts = iter(pieces_of(prose("specialnames", "compound", "types"), _MESSAGE_CHARACTERS))
    while model.tokens_in_use(chat) < tokens - _LAST_TURNS:
        chat.add("user", next(texts))
        chat.add("assistant", next(texts))

    with closing(Store.open_default()) as store:
        store.save(chat)
        list(model.reply(chat, "Thank you."))
        store.save(chat)
    return {"write": _seconds_to_write(model), "bytes": chat_caches.size()}


def _return_to_chat(model: LocalModel) -> Figures:
    with closing(Store.open_default()) as store:
        chat = store.load(store.summaries()[0].id)
    assert chat is not None
    chat.keeps_cache = True

    started = time.perf_counter()
    reply = model.reply(chat, _QUESTION)
    to_make_prompt = time.perf_counter() - started
    *_, ending = reply
    assert isinstance(ending, Finished)
    assert ending.first_token_seconds is not None
    return {
        "first token": to_make_prompt + ending.first_token_seconds,
        "prompt": ending.prompt_tokens,
        "cached": ending.cached_tokens,
        "write": _seconds_to_write(model),
    }


def _seconds_to_write(model: LocalModel) -> float:
    assert model.scheduler.disk_caches is not None
    return seconds(model.scheduler.disk_caches.wait)


def _restart(command: list[str], original: Path, state: str) -> Figures:
    """Each run gets its own copy of the store and the cache."""
    home = original.with_name("run")
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(original, home, ignore=shutil.ignore_patterns("caches") if state == "cold" else None)
    for path in home.glob("caches/*/*"):
        with path.open("r+b") as file:
            os.fsync(file.fileno())  # or the system would write it during the run, and could not evict it
            if state == "evicted" and sys.platform == "linux":
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return _in_child(command, home)


def _in_child(command: list[str], home: Path) -> Figures:
    environment = os.environ | {"CAESURA_HOME": str(home)}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    figures: Figures = json.loads(output.splitlines()[-1])
    return figures


def _report(name: str, begun: Figures, results: dict[str, Figures]) -> None:
    print(
        f"{name}: the cache takes {begun['bytes'] / 1e6:,.0f} MB, and was written in {begun['write']:.2f} s"
    )
    print(f"{'':20}{'first token':>12}{'of cold':>9}{'cached tokens':>18}{'write after':>13}")
    for state, figures in results.items():
        ratio = figures["first token"] / results["cold"]["first token"]
        cached = f"{figures['cached']:,.0f} of {figures['prompt']:,.0f}"
        print(f"{state:20}{figures['first token']:10.2f} s{ratio:9.3f}{cached:>18}{figures['write']:11.2f} s")
    print(f"The target is at most {_TARGET} of cold.")


if __name__ == "__main__":
    main()
