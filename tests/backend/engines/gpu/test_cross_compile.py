import os
import subprocess
import sys

import pytest

pytest.importorskip("triton")


def test_the_kernels_compile_for_ampere_and_hopper(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    children = [
        subprocess.Popen([sys.executable, "-m", "tests.support.cross_compile", level], env=environment)
        for level in ("80", "90")
    ]
    assert [child.wait() for child in children] == [0, 0]
