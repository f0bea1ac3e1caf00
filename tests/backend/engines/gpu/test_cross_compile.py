"""A sample. `python -m benchmarks.gpu` compiles every kernel in every format for every generation."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("triton")

SAMPLE = {"75": "Q4_K", "80": "models", "120": "Q6_K"}


def test_the_kernels_compile_without_spills(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.support.cross_compile"]
    children = [
        subprocess.Popen([*command, capability, "--only", group], env=environment)
        for capability, group in SAMPLE.items()
    ]
    assert [child.wait() for child in children] == [0] * len(SAMPLE)
