"""Many mixed requests from many clients, with hang-ups and bad bodies. It fails if any goes wrong."""

import gc
import logging
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil

from backend import load_model
from benchmarks.common import argument_parser
from benchmarks.serving.common import serving
from benchmarks.serving.traffic import run_clients

_SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_PARTS = 4  # with a reading after each, a leak can be told from a cache that has filled


class ErrorCounter(logging.StreamHandler):  # type: ignore[type-arg]
    def __init__(self) -> None:
        super().__init__()
        self.setLevel(logging.WARNING)
        self.count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1
        super().emit(record)


def report_use(label: str) -> None:
    """Of the server's process, once the replies of those that hung up have ended."""
    for thread in threading.enumerate():
        if thread.name == "request":
            thread.join()
    gc.collect()
    process = psutil.Process()
    megabytes = process.memory_info().rss / 1e6
    print(f"{label}: {megabytes:.1f} MB, {process.num_threads()} threads, {len(gc.get_objects()):,} objects")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--warm-up", type=int, default=200, help="requests before the first reading")
    parser.add_argument("--clients", type=int, default=16)
    parser.set_defaults(model=_SMALL_MODEL)
    arguments = parser.parse_args()

    errors = ErrorCounter()
    logging.getLogger().addHandler(errors)
    model = load_model(arguments.model, device="cpu", int8=True)
    wrong: Counter[str] = Counter()

    # The clients have a process of their own, so that the readings are the server's alone.
    with serving(model) as url, ProcessPoolExecutor(1, get_context("spawn")) as clients:
        wrong += clients.submit(run_clients, url, range(-arguments.warm_up, 0), arguments.clients).result()
        report_use("after the warm-up")
        started = time.perf_counter()
        done = 0
        for part in range(1, _PARTS + 1):
            seeds = range(done, arguments.requests * part // _PARTS)
            wrong += clients.submit(run_clients, url, seeds, arguments.clients).result()
            done = seeds.stop
            report_use(f"after {done:,} requests")

    seconds = time.perf_counter() - started
    print(f"{seconds:.0f} s; {errors.count} warnings or errors in the log; wrong answers: {dict(wrong) or 0}")
    if errors.count or wrong:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
