"""Loads any causal model through transformers, for the reference engine."""

from copy import deepcopy
from functools import partial
from typing import Any

import torch

from backend.catalog.judgement.quantised import UNPACKED_ON_LOADING, quantisation_of
from backend.engines.cpu.kernel_loading import once_compiled, start_compiling
from backend.engines.reference.engine import ReferenceEngine
from backend.engines.reference.quantizer import Int8Config
from backend.loading import placement
from backend.loading.job import BuiltEngine, Job
from backend.loading.sizing import Size, measure
from backend.refusal import lacks_weights, wrong_shape

_UNPACKING_NOTE = "int8 saves memory here, but is slower than leaving it off."


def build_reference_engine(job: Job) -> BuiltEngine:
    size = measure(job.config, job.name, job.int8)
    on_cpu = job.device.type == "cpu"
    dtype = _format_that_fits(job, size)
    if job.int8 and on_cpu:
        start_compiling("int8_product")
    network = _read_network(job, dtype)
    step = placement.cpu_prompt_step(size.int8_bytes + size.floats) if on_cpu else 512
    build = partial(ReferenceEngine, network, job.device, step)
    if job.int8 and on_cpu:
        engine = once_compiled("int8_product", build, partial(job.report, "compile"))
    else:
        engine = build()
    notes = [_UNPACKING_NOTE] if job.int8 and not on_cpu and not job.memory_caps else []
    weight_bytes = sum(weight.nbytes for weight in network.parameters())
    return BuiltEngine(engine, dtype, weight_bytes, job.default_context(dtype), notes)


def _format_that_fits(job: Job, size: Size) -> torch.dtype:
    """Refuses a model that cannot fit before reading any of it."""
    formats = placement.float_formats(job.device, job.config, job.int8)
    if job.device.type == "cuda":  # the GPU's plan has seen to the room
        return formats[-1]
    room = placement.room_for_weights(job.device)
    method = quantisation_of(job.config.to_dict())
    if method and method not in UNPACKED_ON_LOADING:  # it stays as it is in its files
        needed = sum(path.stat().st_size for path in job.files.weight_paths)
        if needed > room:
            raise placement.too_large(job.name, needed, room, fits_in_int8=False)
        return formats[-1]
    if method:
        formats = formats[-1:]  # transformers unpacks to 16 bits
    fitting = [dtype for dtype in formats if size.bytes_in(dtype) <= room]
    if fitting:
        return fitting[0]
    may_switch_int8_on = not (method or job.int8)
    fits_in_int8 = may_switch_int8_on and measure(job.config, job.name, True).bytes_in(formats[-1]) <= room
    raise placement.too_large(job.name, size.bytes_in(formats[-1]), room, fits_in_int8)


def _read_network(job: Job, dtype: torch.dtype) -> Any:
    network, outcome = job.files.read_network(
        job.config,
        dtype=dtype,
        device_map="sequential" if job.memory_caps else {"": str(job.device)},
        max_memory=deepcopy(job.memory_caps),
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # so that the outcome names them
        **({"quantization_config": Int8Config()} if job.int8 else {}),
    )
    # transformers fills such weights with random numbers, and the model would talk nonsense.
    if outcome["mismatched_keys"]:
        raise wrong_shape(job.name, min(tensor for tensor, *_ in outcome["mismatched_keys"]))
    if outcome["missing_keys"]:
        raise lacks_weights(job.name, min(outcome["missing_keys"]))
    return network
