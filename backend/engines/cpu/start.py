"""The CPU engine's two steps of a load: read the weights, and start an engine on them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from backend.architectures.architecture import Architecture
from backend.engines.cpu.engine import CpuEngine
from backend.engines.cpu.kernel_loading import once_compiled, start_compiling, wait_for_compile
from backend.engines.cpu.kernels.formats.table import FORMAT_KERNELS
from backend.engines.cpu.kernels.forward import forward
from backend.engines.cpu.kernels.records import STAGE, STEP
from backend.engines.cpu.kernels.threads import half_the_threads, parallel_lock
from backend.engines.cpu.program import extensions_for
from backend.engines.cpu.weights import CpuWeights, Layout
from backend.weights.checkpoint import Checkpoint
from backend.weights.conversion_cache import load_converted
from backend.weights.formats.format import Formats
from backend.weights.formats.mixed import sections_of

T = TypeVar("T")


def kernels_for(architecture: Architecture, formats: Formats) -> set[str]:
    """The entry points that the model needs beside `forward`: those of its extensions and its formats."""
    sections = [each for matrix in architecture.matrices() for each in sections_of(matrix, formats[matrix])]
    return extensions_for(architecture) | {FORMAT_KERNELS[each.format.name].entry_point for each in sections}


def read_weights(
    architecture: Architecture,
    formats: Formats,
    checkpoint: Checkpoint,
    sources: list[Path],
    report: Callable[[int, int], None],
) -> CpuWeights:
    """Maps the converted weights, or converts them while child processes compile the kernels.

    `checkpoint` must have passed its `check`. `sources` are its files, by which the conversion cache knows
    it. `report` is told how many weights are done, out of how many.
    """
    for entry_point in ("forward", *kernels_for(architecture, formats)):
        start_compiling(entry_point)
    layout = Layout(architecture, formats)
    with half_the_threads():
        memory = load_converted(
            sources, layout.key(), layout.size, partial(layout.convert, checkpoint, report)
        )
    return CpuWeights(layout, memory)


def start_engine(
    architecture: Architecture,
    weights: CpuWeights,
    prompt_step: int,
    report_compiling: Callable[[], None],
    longest_tile: int = 0,
) -> CpuEngine:
    """`report_compiling` is called again and again while the kernels compile, and may raise to give up."""
    build = partial(_warm_engine, architecture, weights, prompt_step, longest_tile)
    return once_kernels_are_compiled(architecture, weights, build, report_compiling)


def once_kernels_are_compiled(
    architecture: Architecture,
    weights: CpuWeights,
    build: Callable[[], T],
    report_compiling: Callable[[], None],
) -> T:
    for entry_point in kernels_for(architecture, weights.layout.formats):
        wait_for_compile(entry_point, report_compiling)
    return once_compiled("forward", build, report_compiling)


def _warm_engine(
    architecture: Architecture, weights: CpuWeights, prompt_step: int, longest_tile: int
) -> CpuEngine:
    """Reads the kernels in now, not during the first reply. A call with no work is enough for that."""
    engine = CpuEngine(architecture, weights, prompt_step, longest_tile=longest_tile)
    with parallel_lock:
        forward(np.zeros(1, STEP), np.zeros(0, STAGE), np.zeros(0, np.int64), 1)
    engine.best_tokens(np.zeros(1, np.float32), 1)
    return engine
