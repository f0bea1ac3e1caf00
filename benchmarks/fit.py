"""The memory that a list of models promises, beside that of a process which loads the model and chats.

A name is a hub id, a folder, or one of the checkpoints with random weights, which are written to a temporary
folder. The status is 1 if an estimate is off by more than 15%.
"""

import argparse
import multiprocessing
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from backend import Chat, Settings, load_model
from backend.catalog.judgement.folders import judge_folder
from backend.catalog.names import QUICK_START_MODEL
from backend.cli.bench import peak_memory
from backend.weights.converted_files import remove_converted
from backend.weights.footprint import USUAL_CHAT
from benchmarks.common import folder_of, prose
from benchmarks.random_checkpoints import CONFIGS, write_checkpoint

Result = TypeVar("Result")

TOLERANCE = 0.15
REAL_MODELS = (QUICK_START_MODEL, "ibm-granite/granite-3.1-1b-a400m-instruct", "HuggingFaceTB/SmolLM3-3B")
_TURNS = 3
_REPLY_TOKENS = 8
_CHARACTERS_PER_TOKEN = 4


class Measured(NamedTuple):
    engine: str
    length: int  # of the chat, in tokens
    weights: int  # these three are in bytes
    peak: int
    at_end: int

    @property
    def needed(self) -> int:
        """transformers maps the files as it converts them, and the system can drop those pages at once."""
        return self.at_end if self.engine == "reference" else self.peak


def chat_with(folder: Path, int8: bool, tokens: int) -> Measured:
    model = load_model(folder, device="cpu", int8=int8)
    chat = Chat(settings=Settings(max_tokens=_REPLY_TOKENS, seed=0))
    text = prose("objects", "specialnames")
    characters = tokens // _TURNS * _CHARACTERS_PER_TOKEN
    for turn in range(_TURNS):
        list(model.reply(chat, text[turn * characters :][:characters]))

    ending = chat.messages[-1].ending
    if ending is None or ending.error:
        raise RuntimeError(f"The chat failed: {ending}")
    at_end = psutil.Process().memory_info().rss
    length = ending.prompt_tokens + ending.reply_tokens
    return Measured(model.info.engine, length, model.info.weight_bytes, peak_memory(), at_end)


def in_new_process(work: Callable[..., Result], *arguments: Any) -> Result:
    """A peak cannot be reset, and a child starts with its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


@contextmanager
def files_of(name: str) -> Iterator[Path]:
    if name not in CONFIGS:
        yield folder_of(name)
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        in_new_process(write_checkpoint, name, folder)
        try:
            yield folder
        finally:
            remove_converted(folder.glob("*.safetensors"))


def is_within_tolerance(name: str, folder: Path, int8: bool, tokens: int) -> bool:
    """Prints one row of the table."""
    measured = in_new_process(chat_with, folder, int8, tokens)
    footprint = judge_folder(folder, name, measured.length).footprint
    assert footprint is not None
    error = footprint.total(int8) / measured.needed - 1

    sizes = (measured.weights, measured.peak, measured.at_end, footprint.total(int8))
    megabytes = [f"{size / 1e6:.0f}" for size in sizes]
    cells = [Path(name).name, "int8" if int8 else "off", measured.engine, measured.length, *megabytes]
    print(*cells, f"{error:+.0%}", sep=" | ", flush=True)
    return abs(error) <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*REAL_MODELS, *CONFIGS])
    parser.add_argument("--tokens", type=int, default=USUAL_CHAT, help="about how long the chat gets")
    arguments = parser.parse_args()

    print("Model | int8 | Engine | Tokens | Weights, MB | Peak | At the end | Estimate | Error")
    outcomes = []
    for name in arguments.names:
        with files_of(name) as folder:
            outcomes += [is_within_tolerance(name, folder, int8, arguments.tokens) for int8 in (True, False)]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
