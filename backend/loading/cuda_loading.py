"""Loads a Llama-like model for the CUDA engine."""

import torch

from backend.engines.checkpoint import list_weights
from backend.engines.description import UnsupportedModelError, describe
from backend.engines.gpu.operations import Operations
from backend.engines.gpu.start import start_engine
from backend.engines.gpu.weights import load_weights, weight_bytes
from backend.loading import placement
from backend.loading.job import BuiltEngine, Job


def build_cuda_engine(job: Job) -> BuiltEngine:
    """Raises `UnsupportedModelError` if the model, or this GPU, needs the reference engine."""
    if torch.version.hip:
        raise UnsupportedModelError("the GPU is AMD's")
    if job.memory_caps:
        raise UnsupportedModelError("it does not fit one GPU")
    model = describe(job.config)
    listed = list_weights(model)
    dtype = placement.float_formats(job.device, job.config, job.int8)[0]
    with job.files.open_checkpoint() as checkpoint:
        checkpoint.check(listed)
        if model.tied_embeddings:
            checkpoint.check_tied_head()
        weights = load_weights(listed, checkpoint, job.device, dtype, job.int8, job.report_tensors)
    job.report("compile")
    context_length = job.default_context(dtype)
    operations = Operations(model, dtype, job.int8)
    started = start_engine(weights, operations, context_length, placement.gpu_prompt_step(job.device))
    notes = []
    if reason := started.no_triton_because:
        cost = "int8 saves memory but is slower than leaving it off" if job.int8 else "replies are slower"
        notes.append(f"{reason}, so {cost}.")
    return BuiltEngine(started.engine, dtype, weight_bytes(listed, dtype, job.int8), context_length, notes)
