"""Puts the questions of a load to `weights.memory`.

That answers from the model's architecture. A model without one is first counted with transformers' help.
"""

from copy import deepcopy
from functools import partial
from typing import Any

import torch
import transformers

from backend.catalog.judgement.quantised import stays_quantised
from backend.loading import hardware
from backend.loading.describe import ModelDescription
from backend.refusal import cannot_chat
from backend.weights import memory
from backend.weights.formats.floats import FloatFormat, float_format_of
from backend.weights.formats.format import Format, same_format
from backend.weights.formats.int8 import INT8

_SHORTEST_USEFUL_CONTEXT = 4096  # tokens
_LONGEST_DEFAULT_CONTEXT = 32_768


def measure(config: Any, name: str, matrix_format: Format) -> memory.WeightCounts:
    """Builds the network without storage. That imports transformers' modelling code, which takes seconds."""
    from backend.engines.reference.conversion import swap_in_int8_layers

    _check_is_causal(config, name)
    with torch.device("meta"):
        network = transformers.AutoModelForCausalLM.from_config(deepcopy(config), trust_remote_code=False)
    if matrix_format == INT8:
        swap_in_int8_layers(network)

    tied = network.all_tied_weights_keys
    weights = [weight for key, weight in network.named_parameters() if key not in tied]
    return memory.WeightCounts(
        int8_bytes=sum(weight.numel() for weight in weights if weight.dtype == torch.int8),
        floats=sum(weight.numel() for weight in weights if weight.dtype != torch.int8),
        # Older families keep masks and position tables, which grow with the context that the config names.
        table_bytes=sum(buffer.nbytes for buffer in network.buffers()),
    )


def _check_is_causal(config: Any, name: str) -> None:
    kind = type(config)
    is_encoder = kind in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    if is_encoder or kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise cannot_chat(name)


def needs_on_gpu(model: ModelDescription, device: torch.device) -> memory.Needs:
    floats = float_format_of(hardware.float_formats(device, model.config, int8=False)[0])
    float_bytes = _weight_bytes(model, floats, floats)
    if not model.quantisation:
        int8_bytes = _weight_bytes(model, INT8, floats)
    else:  # int8 is not applied on top of another tool's quantisation
        if _stays_quantised_on(device, model):
            float_bytes = model.file_bytes
        int8_bytes = float_bytes

    context_length = min(_SHORTEST_USEFUL_CONTEXT, model.longest_context)
    return memory.Needs(
        floats=float_bytes,
        int8=int8_bytes,
        cache=_cache_bytes(model, floats.number_bytes, hardware.LONGEST_GPU_STEP, context_length),
        largest_share=memory.largest_share(model.text_config, floats, float_bytes),
    )


def _weight_bytes(model: ModelDescription, matrix_format: Format, floats: FloatFormat) -> int:
    architecture = model.architecture
    if architecture is None:
        return measure(model.config, model.name, matrix_format).bytes_in(floats)
    return memory.weight_bytes(architecture, same_format(architecture, matrix_format), in_panels=False)


def _stays_quantised_on(gpu: torch.device, model: ModelDescription) -> bool:
    if model.quantisation == "fp8":
        return hardware.gpu_has_fp8(gpu)
    return stays_quantised(model.quantisation)


def default_context(model: ModelDescription, prompt_step: int, number_bytes: int, free_bytes: int) -> int:
    """As long as the model and the memory allow, for a cache whose numbers take `number_bytes` each."""
    longest = min(model.longest_context, _LONGEST_DEFAULT_CONTEXT)
    bytes_at = partial(_cache_bytes, model, number_bytes, prompt_step)
    return memory.context_that_fits(bytes_at, free_bytes, longest)


def _cache_bytes(model: ModelDescription, number_bytes: int, prompt_step: int, length: int) -> int:
    """With its marks."""
    architecture = model.architecture
    if architecture is None:
        return length * memory.estimated_cache_bytes_per_token(model.text_config, number_bytes)
    marks = memory.marks_bytes(architecture, length, number_bytes, prompt_step)
    return marks + memory.cache_bytes(architecture, length, number_bytes, prompt_step)
