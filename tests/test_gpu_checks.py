"""`python -m benchmarks.gpu`, the command for a machine with a GPU."""

import os
import subprocess
import sys
import venv
from importlib import metadata

import psutil
import pytest
from packaging.requirements import Requirement

from benchmarks import gpu

# torch's CUDA builds bring Triton. Its CPU build, which may be the one here, does not.
IMAGE = ("torch", "transformers", "accelerate", "pytest", "triton")


def with_requirements(names):
    found = {}
    waiting = list(names)
    while waiting:
        distribution = metadata.distribution(waiting.pop())
        if distribution.name not in found:
            found[distribution.name] = distribution
            required = map(Requirement, distribution.requires or [])
            waiting += [each.name for each in required if not each.marker or each.marker.evaluate()]
    return found.values()


def bare_python(folder):
    """An environment with links to the image's packages alone, so that no other can even be found."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    for distribution in with_requirements(IMAGE):
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(distribution.locate_file(name))
    return folder / "bin/python"


@pytest.mark.skipif(sys.platform != "linux", reason="Triton is installed for the tests on Linux only")
def test_the_checks_start_with_every_other_dependency_blocked(tmp_path):
    python = bare_python(tmp_path / "bare")
    for absent in ("keyring", "hypothesis", "numba", "msgspec", "platformdirs", "PySide6"):
        assert subprocess.run([python, "-c", f"import {absent}"], capture_output=True).returncode == 1

    # Every part is collected. These load a model, reply, fall back and run the benchmark.
    chosen = "host_sampler or rocm or benchmark_runs or every_int8_value"
    options = f"tests/backend/engines/gpu -k '{chosen}'"
    done = subprocess.run(
        [python, "-m", "benchmarks.gpu", "--only", "loading"],
        cwd=gpu.ROOT,
        env=os.environ | {"PYTEST_ADDOPTS": options, "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 passed, 2 skipped" in done.stdout  # the split's file needs Numba, and that of pictures Pillow


def test_a_benchmark_without_a_gpu_does_not_count_as_passed(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu", "--only", "1B"])
    assert gpu.main() == 1
    assert "not run: it needs a GPU" in capsys.readouterr().out


def test_a_failed_part_does_not_keep_the_next_from_running(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu", "--only", "engine", "kernels"])
    monkeypatch.setattr(
        gpu, "command_for", lambda part, _: [sys.executable, "-c", f"exit({part == 'engine'})"]
    )
    assert gpu.main() == 1
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[-2:]] == ["FAILED", "passed"]


def test_a_part_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(gpu, "PART_SECONDS", 0.2)
    before = set(psutil.Process().children())
    assert "out of time" in gpu.run_part([sys.executable, "-c", "import time; time.sleep(600)"])
    assert set(psutil.Process().children()) <= before
