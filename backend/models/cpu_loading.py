"""Loads a Llama-like model for the CPU engine."""

import torch

from backend.engines.checkpoint import list_weights, open_checkpoint
from backend.engines.cpu.engine import CpuEngine
from backend.engines.cpu.weight_cache import load_converted
from backend.engines.cpu.weights import Layout
from backend.engines.description import describe
from backend.engines.kernels.threads import half_the_threads
from backend.models import placement
from backend.models.folder import weight_files
from backend.models.job import BuiltEngine, Job


def build_cpu_engine(job: Job) -> BuiltEngine:
    """Raises `UnsupportedModelError` before any costly step."""
    model = describe(job.config)
    layout = Layout(list_weights(model), job.int8)
    sources = [job.folder / file for file in weight_files(job.folder, job.name)]
    with open_checkpoint(sources) as checkpoint:
        checkpoint.check(layout.weights)
        if layout.size > (room := placement.room_for_weights(job.device)):
            raise placement.too_large(job.name, layout.size, room, Layout(layout.weights, True).size <= room)
        job.start_compiling("forward")

        def report(done: int, total: int) -> None:
            job.report("load", done, total)

        with half_the_threads():
            weights = load_converted(layout, sources, lambda: layout.convert(checkpoint, report))
    numbers = layout.size if job.int8 else layout.size // 2
    engine = CpuEngine(model, layout, weights, placement.prompt_step(job.device, numbers))
    # Reads the kernels in now, not during the first reply.
    job.once_compiled("forward", lambda: engine.best_tokens(engine.extend([0]), 1))
    engine.crop(0)
    return BuiltEngine(engine, torch.float32 if job.int8 else torch.bfloat16, layout.size, 2)
