"""Puts the questions of a load to `weights.memory`.

That answers from the model's architecture. A model without one is first counted with transformers' help.
"""

from typing import Any

import torch

from backend.catalog.judgement.quantised import stays_quantised
from backend.engines.twin.planes import formats_on_card
from backend.loading import hardware
from backend.loading.describe import ModelDescription, text_fields_of
from backend.loading.networks import recipe_for
from backend.loading.split_choice import SplitSizes
from backend.weights import memory
from backend.weights.budget import Needs, context_that_fits
from backend.weights.formats.choice import formats_for, formats_on_cpu
from backend.weights.formats.floats import BFLOAT16, FloatFormat, float_format_of
from backend.weights.formats.format import Format
from backend.weights.formats.int8 import INT8
from backend.weights.network_memory import WeightCounts, estimated_cache_bytes_per_token, largest_share

_SHORTEST_USEFUL_CONTEXT = 4096  # tokens
_LONGEST_DEFAULT_CONTEXT = 32_768
_STACK_DIMENSIONS = 3  # [expert, row, column]


def measure(config: Any, name: str, matrix_format: Format) -> WeightCounts:
    """Builds the network without storage. That imports transformers' modelling code, which takes seconds."""
    from backend.engines.reference.conversion import swap_in_int8_layers

    network = recipe_for(config, name).without_storage()
    if matrix_format == INT8:
        swap_in_int8_layers(network)

    tied = network.all_tied_weights_keys
    weights = {key: weight for key, weight in network.named_parameters() if key not in tied}
    return WeightCounts(
        int8_bytes=sum(weight.numel() for weight in weights.values() if weight.dtype == torch.int8),
        floats=sum(weight.numel() for weight in weights.values() if weight.dtype != torch.int8),
        # Older families keep masks and position tables, which grow with the context that the config names.
        table_bytes=sum(buffer.nbytes for buffer in network.buffers()),
        read_share=_read_share(network, weights, config),
    )


def _read_share(network: Any, weights: dict[str, torch.Tensor], config: Any) -> float:
    """Experts are known by their stacks of matrices. A token reads only one row of an embedding."""
    per_token = text_fields_of(config).get("num_experts_per_tok")
    tied = set(network.all_tied_weights_keys.values())
    read = 0.0
    for key, weight in weights.items():
        is_table = hasattr(network.get_submodule(key.rpartition(".")[0]), "num_embeddings")
        if weight.ndim == _STACK_DIMENSIONS and "experts" in key and isinstance(per_token, int):
            read += weight.numel() * per_token / len(weight)
        elif key in tied or not is_table:
            read += weight.numel()
    return read / sum(weight.numel() for weight in weights.values())


def needs_on_gpu(model: ModelDescription, device: torch.device) -> Needs:
    floats = float_format_of(hardware.float_formats(device, model.config, int8=False)[0])
    float_bytes = _weight_bytes(model, floats, floats)
    if model.architecture or not model.quantisation:
        int8_bytes = _weight_bytes(model, INT8, floats)
    else:  # the reference engine applies no int8 on top of another tool's quantisation
        if _stays_quantised_on(device, model):
            float_bytes = model.file_bytes
        int8_bytes = float_bytes

    context_length = min(_SHORTEST_USEFUL_CONTEXT, model.longest_context)
    return Needs(
        floats=float_bytes,
        int8=int8_bytes,
        cache=_cache_bytes(model, context_length, floats.number_bytes, hardware.LONGEST_GPU_STEP),
        largest_share=largest_share(model.text_fields, floats, float_bytes),
    )


def split_sizes(model: ModelDescription, device: torch.device, int8: bool) -> SplitSizes:
    """For a model of a known family."""
    assert model.architecture is not None
    floats = float_format_of(hardware.float_formats(device, model.config, int8)[0])
    on_card = formats_for(model.architecture, INT8 if int8 else floats, model.stored_types)
    return SplitSizes(
        card_formats=formats_on_card(on_card),
        cpu_formats=formats_on_cpu(model.architecture, INT8 if int8 else BFLOAT16, model.stored_types),
        context_length=min(_SHORTEST_USEFUL_CONTEXT, model.longest_context),
        card_number_bytes=floats.number_bytes,
    )


def _weight_bytes(model: ModelDescription, matrix_format: Format, floats: FloatFormat) -> int:
    architecture = model.architecture
    if architecture is None:
        return measure(model.config, model.name, matrix_format).bytes_in(floats)
    formats = formats_on_card(formats_for(architecture, matrix_format, model.stored_types))
    return memory.weight_bytes(architecture, formats, in_panels=False)


def _stays_quantised_on(gpu: torch.device, model: ModelDescription) -> bool:
    if model.quantisation == "fp8":
        return hardware.gpu_has_fp8(gpu)
    return stays_quantised(model.quantisation)


def default_context(
    model: ModelDescription, prompt_step: int, number_bytes: int, free_bytes: int, holds_marks: bool = True
) -> int:
    """As long as the model and the memory allow, for a cache whose numbers take `number_bytes` each."""

    def bytes_at(length: int) -> int:
        total = _cache_bytes(model, length, number_bytes, prompt_step)
        if model.architecture and holds_marks:
            total += memory.marks_bytes(model.architecture, length, number_bytes, prompt_step)
        return total

    longest = min(model.longest_context, _LONGEST_DEFAULT_CONTEXT)
    return context_that_fits(bytes_at, free_bytes, longest)


def _cache_bytes(model: ModelDescription, length: int, number_bytes: int, prompt_step: int) -> int:
    if model.architecture is None:
        return length * estimated_cache_bytes_per_token(model.text_fields, number_bytes)
    return memory.cache_bytes(model.architecture, length, number_bytes, prompt_step)
