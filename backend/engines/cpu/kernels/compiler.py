"""How kernels are compiled, and where the results are kept."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

from backend.files import cache_folder

# Sums may be reordered, but NaN and infinity keep their meaning, so a broken model is noticed.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


@cache
def cpu_features() -> frozenset[str]:
    """The instruction sets that Numba compiles for. NUMBA_CPU_NAME=generic turns them all off."""
    flags = numba.config.CPU_FEATURES
    if flags is None:
        flags = numba.core.codegen.get_host_cpu_features()
    return frozenset(flag[1:] for flag in flags.split(",") if flag.startswith("+"))


@cache
def kernel_folder() -> Path:
    """Named after all the sources, since Numba misses a change in a file that a kernel calls into."""
    digest = hashlib.sha256(repr((__file__, numba.__version__, sorted(cpu_features()))).encode())
    digest.update(binding.get_host_cpu_name().encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


def ready_marker(entry_point_name: str) -> Path:
    return kernel_folder() / f"{entry_point_name}.ready"


def kernel(function: Callable[..., Any]) -> Any:
    """A step that only other kernels call. It allocates nothing."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(function, fastmath=_FAST_MATH, error_model="numpy", **options)


def entry_point(parallel: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """A kernel that Python calls. It is cached on disk together with the steps that it uses."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        previous = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(kernel_folder())
        try:
            options = {"fastmath": _FAST_MATH, "error_model": "numpy", "parallel": parallel}
            return numba.njit(function, nogil=True, cache=True, **options)
        finally:
            numba.config.CACHE_DIR = previous

    return compile_lazily
