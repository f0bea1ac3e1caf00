"""What the benchmarks share."""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics

from backend.catalog.names import QUICK_START_MODEL
from backend.loading.info import LoadedParts, LoadOptions
from backend.loading.load import load_local
from backend.loading.locate import locate
from backend.progress import Reporter

Figures = dict[str, float]  # what one run measured, by name
Arms = dict[str, Callable[[], Figures]]  # the things that are compared, by name, each with its way to run


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default=QUICK_START_MODEL)
    parser.add_argument("--runs", type=int, default=3)
    return parser


def parse_arguments(description: str | None) -> argparse.Namespace:
    return argument_parser(description).parse_args()


def prose(*topic_names: str) -> str:
    """From Python's reference manual, which every Python brings along."""
    return " ".join(word for name in topic_names for word in topics[name].split())


def folder_of(name: str) -> Path:
    return locate(name, Reporter())


def load(name: str, int8: bool = True, allow_fast: bool = True) -> LoadedParts:
    return load_local(name, LoadOptions("cpu", int8, allow_fast), Reporter())


def pieces_of(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(0, len(text), length)]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interleaved(arms: Arms, runs: int) -> dict[str, Figures]:
    """Runs the arms in turn, so that a busy spell hits them all, and gives each figure's median."""
    results: dict[str, list[Figures]] = defaultdict(list)
    for _ in range(runs):
        for name, arm in arms.items():
            results[name].append(arm())
    return {name: _medians(found) for name, found in results.items()}


def _medians(runs: list[Figures]) -> Figures:
    return {figure: statistics.median(run[figure] for run in runs) for figure in runs[0]}
