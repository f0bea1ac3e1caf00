"""Fits a load to the GPUs of this machine."""

from dataclasses import replace

import torch

from backend.models import gpu_plan, placement
from backend.models.job import Job
from backend.models.sizing import measure

_LEAST_CONTEXT = 4096


def place_on_gpus(job: Job, int8: bool | None) -> Job:
    config, device = job.config, job.device
    gpus = range(torch.cuda.device_count()) if device.index is None else [device.index]
    dtype = placement.float_formats(device, config, False)[0]
    floats, packed = (measure(config, job.name, option).bytes_in(dtype) for option in (False, True))
    if getattr(config, "quantization_config", None):
        floats = packed = sum(path.stat().st_size for path in job.files.weight_paths)
    tokens = min(_LEAST_CONTEXT, placement.longest_context(config))
    cache, text = (
        tokens * placement.cache_bytes_per_token(config, dtype.itemsize),
        config.get_text_config(decoder=True),
    )
    embedding = getattr(text, "vocab_size", 0) * getattr(text, "hidden_size", 0) * dtype.itemsize
    largest_share = max(embedding / floats, 1 / getattr(text, "num_hidden_layers", 1))
    plan = gpu_plan.plan(
        job.name,
        gpu_plan.Needs(floats, packed, cache, largest_share),
        int8,
        gpus,
        lambda index: placement.room_for_weights(torch.device("cuda", index)),
        placement.room_for_weights(torch.device("cpu")),
    )
    first = torch.device("cpu") if plan.gpu is None else torch.device("cuda", plan.gpu)
    return replace(job, device=first, int8=plan.int8, memory_caps=plan.caps, notice=plan.notice)
