"""Loads any causal model through transformers, for the reference engine."""

from copy import deepcopy
from functools import partial
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM

from backend.engines.int8.conversion import swap_in_int8_layers
from backend.engines.int8.quantizer import Int8Config
from backend.engines.kernels.threads import start_threads
from backend.engines.reference import ReferenceEngine
from backend.errors import CaesuraError
from backend.models import placement
from backend.models.folder import LOCAL_ONLY, cannot_chat
from backend.models.job import BuiltEngine, Job


def build_reference_engine(job: Job) -> BuiltEngine:
    kind = type(job.config)
    is_encoder = kind in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(
        job.config, "is_decoder", False
    )
    if is_encoder or kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise cannot_chat(job.name)
    uses_kernels = job.int8 and job.device.type == "cpu"
    if uses_kernels:
        job.start_compiling("int8_product")
    size, dtype = _size_up(job.config, job.name, job.device, job.int8)
    network = _read_network(job, dtype)
    if uses_kernels:
        start_threads()
    build = partial(
        ReferenceEngine, network, placement.prompt_step(job.device, size.int8_bytes + size.floats)
    )
    engine = job.once_compiled("int8_product", build) if uses_kernels else build()
    return BuiltEngine(engine, dtype, sum(weight.nbytes for weight in network.parameters()), dtype.itemsize)


def _size_up(config: Any, name: str, device: torch.device, int8: bool) -> tuple[placement.Size, torch.dtype]:
    """Refuses a model that cannot fit before reading any of it."""
    size, room = _measure(config, int8), placement.room_for_weights(device)
    formats = placement.float_formats(device, config, int8)
    if getattr(config, "quantization_config", None):
        return size, formats[-1]  # stored in a form whose size only its own library knows
    if dtype := placement.first_that_fits(formats, size, room):
        return size, dtype
    fits_in_int8 = placement.first_that_fits(formats, _measure(config, int8=True), room) is not None
    raise placement.too_large(name, size.bytes_in(formats[-1]), room, fits_in_int8)


def _measure(config: Any, int8: bool) -> placement.Size:
    with torch.device("meta"):
        outline = AutoModelForCausalLM.from_config(deepcopy(config), trust_remote_code=False)
    if int8:
        swap_in_int8_layers(outline)
    weights = [w for key, w in outline.named_parameters() if key not in outline.all_tied_weights_keys]
    packed = sum(weight.numel() for weight in weights if weight.dtype == torch.int8)
    return placement.Size(packed, sum(weight.numel() for weight in weights) - packed)


def _read_network(job: Job, dtype: torch.dtype) -> Any:
    network, outcome = AutoModelForCausalLM.from_pretrained(
        job.folder,
        config=deepcopy(job.config),
        dtype=dtype,
        device_map=placement.device_map(job.device),
        output_loading_info=True,
        **({"quantization_config": Int8Config()} if job.int8 else {}),
        **LOCAL_ONLY,
    )
    # transformers fills missing weights with random numbers, and the model would talk nonsense.
    if missing := outcome["missing_keys"]:
        raise CaesuraError(
            f"{job.name} lacks weights that writing text needs, such as {min(missing)}; choose another model."
        )
    return network
