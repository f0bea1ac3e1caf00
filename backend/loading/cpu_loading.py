"""Loads a Llama-like model for the CPU engine."""

from functools import partial

import torch

from backend.engines.checkpoint import list_weights
from backend.engines.cpu.engine import CpuEngine
from backend.engines.cpu.kernel_loading import once_compiled, start_compiling
from backend.engines.cpu.kernels.threads import half_the_threads
from backend.engines.cpu.weight_cache import load_converted
from backend.engines.cpu.weights import Layout
from backend.engines.description import describe
from backend.loading import placement
from backend.loading.job import BuiltEngine, Job


def build_cpu_engine(job: Job) -> BuiltEngine:
    """Raises `UnsupportedModelError` before any costly step."""
    model = describe(job.config)
    layout = Layout(list_weights(model), job.int8)
    sources = job.files.weight_paths
    with job.files.open_checkpoint() as checkpoint:
        checkpoint.check(layout.weights)
        if layout.size > (room := placement.room_for_weights(job.device)):
            raise placement.too_large(job.name, layout.size, room, Layout(layout.weights, True).size <= room)
        start_compiling("forward")
        with half_the_threads():
            weights = load_converted(layout, sources, lambda: layout.convert(checkpoint, job.report_tensors))
    numbers = layout.size if job.int8 else layout.size // 2
    engine = CpuEngine(model, layout, weights, placement.cpu_prompt_step(numbers))
    # Reads the kernels in now, not during the first reply.
    once_compiled(
        "forward", lambda: engine.best_tokens(engine.extend([0]), 1), partial(job.report, "compile")
    )
    engine.crop(0)
    float_format = torch.float32 if job.int8 else torch.bfloat16
    return BuiltEngine(engine, float_format, layout.size, job.default_context(torch.int16))
