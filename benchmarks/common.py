"""What the benchmarks share."""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from backend.catalog.locate import QUICK_START_MODEL, locate
from backend.loading.info import LoadedParts
from backend.progress import Reporter

Figures = dict[str, float]


def parse_arguments(description: str | None, peers: tuple[str, ...] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default=QUICK_START_MODEL)
    parser.add_argument("--runs", type=int, default=3)
    if peers:
        parser.add_argument("--peer", choices=peers, default=peers[0])
    return parser.parse_args()


def folder_of(name: str) -> Path:
    return locate(name, Reporter())


def load(name: str, int8: bool = True, allow_fast: bool = True) -> LoadedParts:
    from backend.loading.load import load_parts

    return load_parts(folder_of(name), name, "cpu", int8, Reporter(), allow_fast)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interleaved(arms: dict[str, Callable[[], Figures]], runs: int) -> dict[str, Figures]:
    """Runs the arms in turn, so that a busy spell hits them all, and gives each figure's median."""
    results: dict[str, list[Figures]] = defaultdict(list)
    for _ in range(runs):
        for name, arm in arms.items():
            results[name].append(arm())
    return {
        name: {key: statistics.median(run[key] for run in found) for key in found[0]}
        for name, found in results.items()
    }
