"""How kernels are compiled, and where the results are kept."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba.extending import register_jitable

from backend.files import cache_folder
from backend.weights import panels

Function = TypeVar("Function", bound=Callable[..., Any])

_ARITHMETIC = {
    # Sums may be reordered, but NaN and infinity keep their meaning, so a broken model is noticed.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",  # no check for a division by zero
}
# No wrappers for calls from Python or C, and no reference counting. All three would only cost time.
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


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
    for source in [*sorted(Path(__file__).parent.rglob("*.py")), Path(panels.__file__)]:
        digest.update(source.read_bytes())
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


def ready_marker(entry_point_name: str) -> Path:
    """An empty file that exists once the entry point is in the cache."""
    return kernel_folder() / f"{entry_point_name}.ready"


def kernel(function: Callable[..., Any]) -> Any:
    """A function that only other kernels call. It must allocate nothing."""
    return numba.njit(function, **_ARITHMETIC, **_INTERNAL)


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel that is pasted into its caller before it is compiled.

    Numba optimises a kernel's code once more for each level of callers above it. So thin layers over the
    large products are inlined, to keep the first load short.
    """
    return numba.njit(function, inline="always", **_ARITHMETIC, **_INTERNAL)


def shared(function: Function) -> Function:
    """A plain function that kernels may call too, so that both sides compute a size by one formula."""
    register_jitable(**_ARITHMETIC, **_INTERNAL)(function)
    return function


def entry_point(parallel: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """A kernel that Python calls. It is cached on disk together with the kernels that it uses."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # Numba takes the folder from a global setting, which other users of Numba must find unchanged.
        previous = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(kernel_folder())
        try:
            return numba.njit(function, nogil=True, cache=True, parallel=parallel, **_ARITHMETIC)
        finally:
            numba.config.CACHE_DIR = previous

    return compile_lazily


shared(panels.whole_panels)
