"""Loads a Llama-like model for the CUDA engine."""

from contextlib import AbstractContextManager, nullcontext

import torch

from backend.architectures.architecture import UnsupportedModelError
from backend.architectures.describe import describe
from backend.engines.gpu import read_weights, start_engine
from backend.loading import placement
from backend.loading.files import GgufFiles, ModelFiles
from backend.loading.job import BuiltEngine, Job
from backend.weights.checkpoint import Checkpoint, open_safetensors
from backend.weights.formats.floats import float_format_of
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from backend.weights.memory import weight_bytes


def build_cuda_engine(job: Job) -> BuiltEngine:
    """Raises `UnsupportedModelError` if the model, or this GPU, needs the reference engine."""
    if torch.version.hip:
        raise UnsupportedModelError("the GPU is AMD's")
    if job.memory_caps:
        raise UnsupportedModelError("it does not fit one GPU")
    architecture = describe(job.config.to_dict())
    dtype = placement.float_formats(job.device, job.config, job.int8)[0]
    formats = same_format(architecture, INT8 if job.int8 else float_format_of(dtype))
    with _open_checkpoint(job.files) as checkpoint:
        checkpoint.check(architecture)
        checkpoint.check_tied_head(architecture)
        weights = read_weights(architecture, formats, checkpoint, job.device, job.report_tensors)

    job.report("compile")
    context_length = job.default_context(dtype)
    prompt_step = placement.gpu_prompt_step(job.device)
    started = start_engine(architecture, weights, dtype, context_length, prompt_step)
    notes = []
    if started.no_triton_because:
        cost = "int8 saves memory but is slower than leaving it off" if job.int8 else "replies are slower"
        notes.append(f"{started.no_triton_because}, so {cost}.")
    size = weight_bytes(architecture, formats, in_panels=False)
    return BuiltEngine(started.engine, dtype, size, context_length, notes)


def _open_checkpoint(files: ModelFiles) -> AbstractContextManager[Checkpoint]:
    if isinstance(files, GgufFiles):
        return nullcontext(Checkpoint([files._tensors()]))
    return open_safetensors(files.weight_paths)
