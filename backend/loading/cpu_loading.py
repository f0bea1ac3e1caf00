"""Loads a Llama-like model for the CPU engine."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial

import torch

from backend.architectures.describe import describe
from backend.engines.cpu.start import read_weights, start_engine
from backend.loading import placement
from backend.loading.files import GgufFiles, ModelFiles
from backend.loading.job import BuiltEngine, Job
from backend.weights.checkpoint import Checkpoint, open_safetensors
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from backend.weights.memory import weight_bytes


def build_cpu_engine(job: Job) -> BuiltEngine:
    """Raises `UnsupportedModelError` before any costly step."""
    architecture = describe(job.config.to_dict())
    formats = same_format(architecture, INT8 if job.int8 else BFLOAT16)
    size = weight_bytes(architecture, formats, in_panels=True)
    with _open_checkpoint(job.files) as checkpoint:
        checkpoint.check(architecture)
        room = placement.room_for_weights(job.device)
        if size > room:
            int8_size = weight_bytes(architecture, same_format(architecture, INT8), in_panels=True)
            raise placement.too_large(job.name, size, room, int8_size <= room)
        weights = read_weights(architecture, formats, checkpoint, job.files.weight_paths, job.report_tensors)
    prompt_step = placement.cpu_prompt_step(size if job.int8 else size // 2)
    engine = start_engine(architecture, weights, prompt_step, partial(job.report, "compile"))
    float_format = torch.float32 if job.int8 else torch.bfloat16
    return BuiltEngine(engine, float_format, size, job.default_context(torch.int16))


def _open_checkpoint(files: ModelFiles) -> AbstractContextManager[Checkpoint]:
    if isinstance(files, GgufFiles):
        return nullcontext(Checkpoint([files._tensors()]))
    return open_safetensors(files.weight_paths)
