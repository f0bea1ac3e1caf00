"""Fits a load to the GPUs of this machine."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from backend.catalog.judgement.quantised import UNPACKED_ON_LOADING, quantisation_of
from backend.loading import gpu_plan, placement
from backend.loading.devices import CPU, UnusableGpuError, try_gpu
from backend.loading.job import Job
from backend.loading.sizing import measure

_LEAST_CONTEXT = 4096
_FIRST_WITH_FP8 = (8, 9)  # a compute capability


def place_on_working_gpus(job: Job, int8: bool | None) -> Job:
    """Plans again without each GPU that turns out not to work. Raises `UnusableGpuError` if none does."""
    gpus = _allowed_gpus(job.device)
    left_out = []
    while True:
        try:
            first = torch.device("cuda", gpus[0])
            try_gpu(first)
            placed = place_on_gpus(replace(job, device=first), int8, gpus)
        except UnusableGpuError as error:
            gpus.remove(error.device.index)
            if not gpus:
                raise
            left_out.append(f"{error.problem.cause}, so {error.device} is left out.")
        else:
            return replace(placed, notice=" ".join([*left_out, placed.notice]).strip())


def place_on_gpus(job: Job, int8: bool | None, gpus: Sequence[int] = ()) -> Job:
    """The first of `gpus` must be known to work. The others are tried when the plan comes to them."""
    gpus = gpus or _allowed_gpus(job.device)

    def room_of(index: int) -> int:
        gpu = torch.device("cuda", index)
        if index != gpus[0]:
            try_gpu(gpu)
        return placement.room_for_weights(gpu)

    plan = gpu_plan.plan(job.name, _needs(job), int8, gpus, room_of, placement.room_for_weights(CPU))
    first = CPU if plan.gpu is None else torch.device("cuda", plan.gpu)
    return replace(job, device=first, int8=plan.int8, memory_caps=plan.caps, notice=plan.notice)


def _allowed_gpus(device: torch.device) -> list[int]:
    return list(range(torch.cuda.device_count())) if device.index is None else [device.index]


def _needs(job: Job) -> gpu_plan.Needs:
    config = job.config
    dtype = placement.float_formats(job.device, config, False)[0]
    floats, packed = (measure(config, job.name, option).bytes_in(dtype) for option in (False, True))
    method = quantisation_of(config.to_dict())
    runs_fp8 = method == "fp8" and torch.cuda.get_device_capability(job.device) >= _FIRST_WITH_FP8
    if method in UNPACKED_ON_LOADING and not runs_fp8:
        packed = floats
    elif method:  # it stays as it is in its files
        floats = packed = sum(path.stat().st_size for path in job.files.weight_paths)
    tokens = min(_LEAST_CONTEXT, placement.longest_context(config))
    cache = tokens * placement.cache_bytes_per_token(config, dtype.itemsize)
    text = config.get_text_config(decoder=True)
    embedding = getattr(text, "vocab_size", 0) * getattr(text, "hidden_size", 0) * dtype.itemsize
    largest_share = max(embedding / floats, 1 / getattr(text, "num_hidden_layers", 1))
    return gpu_plan.Needs(floats, packed, cache, largest_share)
