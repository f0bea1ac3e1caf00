"""The GPU checks: the tests, then the benchmarks, in parts of under 8 minutes each.

They need only torch, transformers, accelerate and pytest, and no network.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from benchmarks.gpu_shapes import SHAPES

ROOT = Path(__file__).parents[1]
PART_SECONDS = 460  # with the start of this program, still under 8 minutes
_TEST_FILES = sorted(ROOT.glob("tests/backend/engines/gpu/test_*.py"))
TESTS = {path.stem.removeprefix("test_"): path for path in _TEST_FILES}  # each file is a part
# Each of these parts compiles all kernels, in all formats, for one generation of cards.
CAPABILITIES = {f"sm_{capability}": capability for capability in (75, 80, 86, 89, 90, 100, 120)}
PASSED = "passed"


def command_for(part: str, runs: int) -> list[str]:
    if part in SHAPES:
        return [sys.executable, "-u", "-m", "benchmarks.gpu_speed", part, "--runs", str(runs)]
    if part in CAPABILITIES:
        return [sys.executable, "-u", "-m", "tests.support.cross_compile", str(CAPABILITIES[part])]
    # Without Qt's plugin, its settings in pyproject.toml are unknown, which needs no warning.
    without_qt = ["-p", "no:pytest-qt", "-W", "ignore::pytest.PytestConfigWarning"]
    return [sys.executable, "-u", "-m", "pytest", "-q", "-rfEs", *without_qt, str(TESTS[part])]


def run_part(command: list[str]) -> str:
    """A process of its own gives each part a fresh CUDA context, and lets a part that hangs be ended."""
    process = subprocess.Popen(command, cwd=ROOT)
    try:
        status = process.wait(PART_SECONDS)
    except subprocess.TimeoutExpired:
        _kill_with_children(process.pid)
        process.wait()
        return "FAILED: out of time"
    return PASSED if status == 0 else "FAILED"


def _kill_with_children(process_id: int) -> None:
    parent = psutil.Process(process_id)
    for running in [*parent.children(recursive=True), parent]:
        with suppress(psutil.NoSuchProcess):
            running.kill()


def main() -> int:
    parts = [*TESTS, *CAPABILITIES, *SHAPES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="the parts to run")
    parser.add_argument("--runs", type=int, default=3, help="of each benchmark")
    arguments = parser.parse_args()
    has_gpu = torch.cuda.is_available()
    machine = torch.cuda.get_device_name() if has_gpu else "NO GPU: the tests run on stand-ins"
    print(f"torch {torch.__version__}, {machine}", flush=True)

    summary = []
    outcomes = set()
    for part in arguments.only:
        print(f"\n== {part} ==", flush=True)
        started = time.monotonic()
        if has_gpu or part not in SHAPES:
            outcome = run_part(command_for(part, arguments.runs))
        else:
            outcome = "not run: it needs a GPU"
        outcomes.add(outcome)
        summary.append(f"{part:<14}{time.monotonic() - started:4.0f} s  {outcome}")
    print(f"\n{machine}", *summary, sep="\n")
    return 0 if outcomes == {PASSED} else 1


if __name__ == "__main__":
    sys.exit(main())
