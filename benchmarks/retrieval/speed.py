"""How long reading, indexing and a look-up take, and how that grows from 300 to 3,000 pages."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil

from backend import Chat, Model, Settings, load_model
from backend.catalog.names import QUICK_START_MODEL
from backend.chat.events import Finished
from backend.chat.message import Message
from backend.chat.parts import Attachment
from backend.documents import read_path
from backend.errors import CancelledError
from backend.progress import LoadProgress, Reporter
from backend.retrieval import vector_files
from backend.retrieval.document_index import DocumentIndex
from backend.retrieval.embedding_models import ENGLISH
from backend.retrieval.library import library
from backend.retrieval.question import Question
from backend.runtime.documents import CPU_PASSAGE_TOKENS
from backend.storage.blobs import digest_of
from benchmarks.common import Figures, interleaved, seconds
from benchmarks.retrieval.corpus import TEST, add_root_option

_COPIES = (1, 3, 10)  # of the 307 pages
_PASSAGES_TIMED = 200
_QUESTIONS = [*TEST.questions()["same_words"], *TEST.questions()["other_words"]]


def measure(path: Path, model: Model) -> Figures:
    """In a new process, so that nothing is imported or indexed yet."""
    memory_before = psutil.Process().memory_info().rss
    started = time.perf_counter()
    [document] = read_path(path).attachments
    figures = {"pages": len(document.page_starts), "reading, s": time.perf_counter() - started}

    chat = Chat(settings=Settings(max_tokens=1))
    reply = model.reply(chat, _QUESTIONS[0], attachments=[document])
    figures["until the first prompt is ready, s"] = time.perf_counter() - started
    list(reply)
    figures["until its first token, s"] = time.perf_counter() - started
    figures["context meter, ms"] = 1000 * seconds(lambda: model.tokens_in_use(chat))
    figures |= look_ups("by words", document, model)

    figures["embedding, ms a passage"] = 1000 * seconds_per_passage(document)
    figures["passages"] = save_random_vectors(document)
    library.index([document], keep=False)
    figures |= look_ups("with meaning", document, model)
    figures["memory added, MB"] = (psutil.Process().memory_info().rss - memory_before) / 1e6
    figures["peak of the process, MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return figures


def look_ups(name: str, document: Attachment, model: Model) -> Figures:
    """Each follows another question, which makes it two searches."""
    times = []
    for earlier, text in pairwise(_QUESTIONS):
        question = Question.ending([Message(role="user", text=turn) for turn in (earlier, text)])
        look_up = partial(library.look_up, [document], question, CPU_PASSAGE_TOKENS, model.count_tokens)
        times.append(1000 * seconds(look_up))
    return {f"look-up {name}, median ms": statistics.median(times), f"look-up {name}, worst ms": max(times)}


def seconds_per_passage(document: Attachment) -> float:
    times = []
    cancel = threading.Event()

    def note(progress: LoadProgress) -> None:
        if progress.total:
            times.append(time.perf_counter())
        if progress.done >= _PASSAGES_TIMED:
            cancel.set()

    with suppress(CancelledError):
        library.index([document], keep=False, report=Reporter(note, cancel))
    return (times[-1] - times[0]) / (len(times) - 1)


def save_random_vectors(document: Attachment) -> int:
    """Their values do not change the time of a look-up, and real ones would take many minutes."""
    library.keep_only(())
    vectors = DocumentIndex(digest_of(document), document.text).vectors(ENGLISH)
    random = np.random.default_rng(0)
    while not vectors.is_complete:
        vectors.add(random.standard_normal(vector_files.WIDTH, np.float32) / vector_files.WIDTH**0.5)
    vectors.save()
    return vectors.done


@contextmanager
def embedding(document: Attachment) -> Iterator[None]:
    cancel = threading.Event()
    has_begun = threading.Event()

    def index() -> None:
        report = Reporter(lambda progress: has_begun.set() if progress.done else None, cancel)
        with suppress(CancelledError):
            library.index([document], keep=False, report=report)

    thread = threading.Thread(target=index)
    thread.start()
    has_begun.wait()
    yield
    cancel.set()
    thread.join()


def speed_while_embedding(document: Attachment, model: Model) -> float:
    """As a share of the speed of a reply with nothing beside it."""

    def alone() -> Figures:
        chat = Chat(settings=Settings(max_tokens=100, temperature=0))
        *_, ending = model.reply(chat, "Tell me a long story about a lighthouse.")
        assert isinstance(ending, Finished)
        return {"speed": ending.tokens_per_second or 0}

    def beside() -> Figures:
        with embedding(document):
            return alone()

    speeds = interleaved({"alone": alone, "beside": beside}, runs=3)
    return speeds["beside"]["speed"] / speeds["alone"]["speed"]


def in_child(path: Path, model_name: str) -> Figures:
    command = [sys.executable, "-m", __spec__.name, "--model", model_name, "--pdf", str(path)]
    return dict(json.loads(subprocess.check_output(command)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_root_option(parser)
    parser.add_argument("--model", default=QUICK_START_MODEL)
    parser.add_argument("--pdf", type=Path, help="measure only this file, and print JSON")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        os.environ["CAESURA_HOME"] = home
        ENGLISH.download(Reporter())
        if arguments.pdf:
            model = load_model(arguments.model, device="cpu")
            list(model.reply(Chat(settings=Settings(max_tokens=1)), "Hi"))
            print(json.dumps(measure(arguments.pdf, model)))
            return

        path = Path(home) / "manual.pdf"
        columns = []
        for copies in _COPIES:
            path.write_bytes(TEST._replace(files=TEST.files * copies).pdf(arguments.root))
            columns.append(in_child(path, arguments.model))
        for name in columns[0]:
            print(f"{name:40}", *(f"{column[name]:10.1f}" for column in columns))

        share = speed_while_embedding(
            TEST.document(arguments.root), load_model(arguments.model, device="cpu")
        )
        print(f"A reply keeps {share:.0%} of its speed while a document is being embedded.")


if __name__ == "__main__":
    main()
