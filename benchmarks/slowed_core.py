"""Runs the CPU engine on two cores, of which one is slowed. Linux only.

    python -m benchmarks.slowed_core [NAME…]

Another process takes the second core for 40 µs at a time, which is much shorter than a stage, so the core
acts like a slower one. At best, the two cores' speeds add up. With equal shares of work, both would be slow
ones.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numba
import psutil

from backend.engines.cpu.engine import CpuEngine
from backend.engines.protocol import Mark
from benchmarks.common import Figures, interleaved, seconds
from benchmarks.shapes import CONFIGS, architecture_of, random_weights

_LAYERS = 4
_PROMPT = 96
_DECODED = 16
_INTRUDER = """
import time
print(flush=True)
while True:
    busy_until = time.perf_counter() + 40e-6
    while time.perf_counter() < busy_until:
        pass
    time.sleep(1e-6)
"""


@contextmanager
def _slowed(core: int) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", _INTRUDER], stdout=subprocess.PIPE) as intruder:
        try:
            os.sched_setaffinity(intruder.pid, {core})
            os.nice(19)  # so that the intruder gets the core as soon as it wakes
            assert intruder.stdout
            intruder.stdout.readline()
            yield
        finally:
            intruder.kill()


def _speeds(engine: CpuEngine, cores: list[int]) -> Figures:
    """In tokens a second. This thread gets the first core, and the pool's other thread the last."""
    numba.set_num_threads(len(cores))
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, {cores[-1]})
    os.sched_setaffinity(0, {cores[0]})
    engine.rewind(Mark(0))
    prefill = seconds(partial(engine.extend, range(_PROMPT)))
    decode = statistics.median(seconds(partial(engine.extend, [1])) for _ in range(_DECODED))
    return {"decode": 1 / decode, "prefill": _PROMPT / prefill}


def _measure(name: str, fast: int, slow: int, runs: int) -> None:
    whole = architecture_of(name)
    architecture = replace(whole, layers=whole.layers[:_LAYERS])
    engine = CpuEngine(architecture, random_weights(architecture), _PROMPT, threads=2)
    cores = {"both": [fast, slow], "fast": [fast], "slow": [slow]}
    _speeds(engine, cores["both"])  # starts the pool
    found = interleaved({arm: partial(_speeds, engine, own) for arm, own in cores.items()}, runs)

    for measure in ("decode", "prefill"):
        both, alone, slowed = (found[arm][measure] for arm in cores)
        print(
            f"{name}, {measure}: the slowed core has {slowed / alone:.0%} of the other's speed. Together "
            f"they reach {both / (alone + slowed):.0%} of their sum, "
            f"and {both / (2 * slowed):.2f} times what equal shares would give."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["SmolLM2-1.7B", "Granite-MoE"]
    parser.add_argument("names", nargs="*", default=names, metavar="NAME", help=", ".join(CONFIGS))
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    fast, slow, *_ = sorted(os.sched_getaffinity(0))
    with _slowed(slow):
        for name in arguments.names:
            _measure(name, fast, slow, arguments.runs)


if __name__ == "__main__":
    main()
