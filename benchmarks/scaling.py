"""Shows how the CPU engine's steps would divide among more threads than this computer has.

    python -m benchmarks.scaling [NAME…]

The engine cuts its stages as for 8, 16 or 32 threads, but one thread does every task, and times it. The
claims are then played through with those times. *Balance* is the share of the cores' time that goes into
tasks. It leaves out the memory's bandwidth and what a barrier costs. `benchmarks.slowed_core` runs on real
cores.
"""

import argparse
import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numba
import numpy as np
from numpy.typing import NDArray

from backend.architectures.architecture import Architecture, Attention, Layer
from backend.engines.cpu.engine import CpuEngine
from backend.engines.cpu.kernels.claims import claimed_tasks
from backend.engines.cpu.kernels.records import Work
from backend.engines.cpu.weights import CpuWeights
from backend.engines.protocol import Mark
from benchmarks.shapes import CONFIGS, architecture_of, random_weights

THREADS = (8, 16, 32)
_CONTEXT = 4096
_PROMPT_STEP = 96
_LOG_ENTRIES = 1 << 22
_SLOW = 0.5  # the speed of every other core, where they are unequal

Ticks = NDArray[np.int64]  # of each of a stage's tasks


@dataclass(frozen=True)
class TimedStage:
    name: str
    ticks: Ticks
    repeats: int  # how often it occurs in the whole model


class TimedEngine(CpuEngine):
    def __init__(self, architecture: Architecture, weights: CpuWeights, step: int, threads: int) -> None:
        super().__init__(architecture, weights, step, threads)
        self._log = np.zeros(1 + 2 * _LOG_ENTRIES, np.int64)
        self._program = self._network.program
        runner = self._network.runner
        runner.threads = runner.threads._replace(task_log=self._log.ctypes.data)

    def skip_to(self, length: int) -> None:
        """Fills the cache with zeros, which take as long to read as any other numbers."""
        self.rewind(Mark(0))
        with self._adding([0] * length):
            pass
        for pages in self._pages.share_pages(length):
            for page in pages.values():
                page.fill(0)  # untouched memory would all be one page

    def stage_names(self) -> list[str]:
        extension_works = (record[0] for plan in self._program.plans for record in plan.records)
        names = []
        for stage in self._program.stages:
            work = next(extension_works) if stage.work == Work.EXTENSION else Work(stage.work)
            names.append("logits" if stage.writes_logits else work.name.lower().replace("_", " "))
        return names

    def time_tasks(self, tokens: int, runs: int) -> list[Ticks]:
        """For each stage of a step. A task's time is its shortest in any run."""
        start = self.mark()
        logs = []
        for _ in range(runs):
            self._log[0] = 0
            self.extend(range(tokens))
            self.rewind(start)
            logs.append(self._log[1 : 1 + 2 * self._log[0]].reshape(-1, 2).copy())
        stages, ticks = np.min(logs, axis=0).T
        return [ticks[stages == index] for index in range(len(self._program.stages))]


def _kind(layer: Layer) -> object:
    window = layer.mixer.window if isinstance(layer.mixer, Attention) else None
    return type(layer.mixer), window, type(layer.feed_forward)


def _shortened(whole: Architecture) -> tuple[Architecture, list[int]]:
    """One layer of each kind, and the last, which does less in a prefill. Also how many each stands for."""
    *others, last = whole.layers
    samples = {_kind(layer): layer for layer in others}
    counts = Counter(map(_kind, others))
    return replace(whole, layers=(*samples.values(), last)), [*(counts[kind] for kind in samples), 1]


def _with_repeats(names: list[str], ticks: list[Ticks], layer_repeats: list[int]) -> list[TimedStage]:
    """A layer starts at every other norm. The embedding and what follows the layers occur once."""
    repeats = [1, *layer_repeats, 1]
    norms = 0
    stages = []
    for name, stage_ticks in zip(names, ticks, strict=True):
        norms += name == "add and normalize"
        if len(stage_ticks):
            stages.append(TimedStage(name, stage_ticks, repeats[(norms + 1) // 2]))
    return stages


def duration(ticks: Ticks, speeds: Sequence[float]) -> float:
    """Of a stage, when each claim goes to the core that is free first."""
    cores = [(0.0, core) for core in range(len(speeds))]
    for claim in count():
        first, stop = claimed_tasks(claim, len(ticks), len(speeds))
        if first >= stop:
            break
        free_at, core = cores[0]
        heapq.heapreplace(cores, (free_at + ticks[first:stop].sum() / speeds[core], core))
    return max(cores)[0]


def _work(stages: Sequence[TimedStage]) -> float:
    return float(sum(stage.repeats * stage.ticks.sum() for stage in stages))


def _balance(stages: Sequence[TimedStage], speeds: Sequence[float]) -> float:
    elapsed = sum(stage.repeats * duration(stage.ticks, speeds) for stage in stages)
    return _work(stages) / (elapsed * sum(speeds))


def _column(stages: list[TimedStage], threads: int) -> dict[str, str]:
    by_name = defaultdict(list)
    for stage in stages:
        by_name[stage.name].append(stage)

    column = {}
    for name, alike in by_name.items():
        tasks = len(max(alike, key=lambda stage: stage.repeats * len(stage.ticks)).ticks)
        share = _work(alike) / _work(stages)
        column[name] = f"{share:7.1%}{tasks:7}{_balance(alike, [1] * threads):9.0%}"
    column["whole step"] = f"{_balance(stages, [1] * threads):.0%}"
    column["  half the cores at half speed"] = f"{_balance(stages, [1, _SLOW] * (threads // 2)):.0%}"
    column["barriers"] = str(sum(stage.repeats for stage in stages if len(stage.ticks) > 1))
    return column


def _show(title: str, columns: list[dict[str, str]]) -> None:
    print(f"\n{title:34}" + "".join(f"{f'{threads} threads':>26}" for threads in THREADS))
    print(" " * 34 + f"{'work  tasks  balance':>26}" * len(THREADS))
    for row in columns[-1]:
        print(f"  {row:32}" + "".join(f"{column.get(row, ''):>26}" for column in columns))


def _measure(name: str, runs: int) -> None:
    architecture, layer_repeats = _shortened(architecture_of(name))
    weights = random_weights(architecture)
    tables = defaultdict(list)
    for threads in THREADS:
        engine = TimedEngine(architecture, weights, _PROMPT_STEP, threads)
        for title, context, tokens in (
            ("decode", _CONTEXT, 1),
            ("prefill", _CONTEXT // 2, engine.prompt_step),
        ):
            engine.skip_to(context)
            stages = _with_repeats(engine.stage_names(), engine.time_tasks(tokens, runs), layer_repeats)
            tables[f"{name}, {title} at {context}"].append(_column(stages, threads))
    for title, columns in tables.items():
        _show(title, columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CONFIGS), metavar="NAME", help=", ".join(CONFIGS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    numba.set_num_threads(1)
    for name in arguments.names:
        _measure(name, arguments.runs)


if __name__ == "__main__":
    main()
