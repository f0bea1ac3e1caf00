"""A sample. `python -m benchmarks.gpu` compiles every kernel in every format for every generation."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("triton")

SAMPLE = {"80": ["models", "Q6_K"], "90": ["models", "Q4_K"]}


def test_the_kernels_compile_for_ampere_and_hopper(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.support.cross_compile"]
    children = [
        subprocess.Popen([*command, capability, "--only", *groups], env=environment)
        for capability, groups in SAMPLE.items()
    ]
    assert [child.wait() for child in children] == [0, 0]
