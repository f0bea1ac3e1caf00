"""Chooses between the CPU and the GPU of Apple silicon, which share one memory.

On the GPU a model runs through transformers, one small operation at a time, and int8 weights are
unpacked to floats for every product. The CPU's kernels read them as they are.
"""

from dataclasses import replace

from backend.engines.checkpoint import list_weights
from backend.engines.description import UnsupportedModelError, describe
from backend.loading.devices import CPU, try_gpu
from backend.loading.job import Job


def place_on_apple_silicon(job: Job, int8: bool | None, wants_gpu: bool) -> Job:
    if int8:
        notice = (
            f"On Apple's GPU, int8 is slow and takes many times its size, so {job.name} runs on the CPU; "
            "switch int8 off to use the GPU."
        )
        return replace(job, device=CPU, int8=True, notice=notice if wants_gpu else "")
    if not wants_gpu and _suits_the_cpu_engine(job):
        return replace(job, device=CPU, int8=int8 is None)
    try_gpu(job.device)
    return job


def _suits_the_cpu_engine(job: Job) -> bool:
    try:
        weights = list_weights(describe(job.config))
        with job.files.open_checkpoint() as checkpoint:
            checkpoint.check(weights)
    except UnsupportedModelError:
        return False
    return True
