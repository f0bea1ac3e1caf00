"""Translates a GGUF file's sizes and tensor names into those of transformers."""

from typing import Any

from backend.architectures.architecture import Architecture
from backend.architectures.builders import EMBEDDING, HEAD
from backend.architectures.describe import outline
from backend.architectures.families import GGUF_FAMILIES
from backend.architectures.family import Family, GgufConvention
from backend.weights.gguf.header import Header


def family_of(header: Header) -> Family:
    return GGUF_FAMILIES[header.architecture]


def convention_of(header: Header) -> GgufConvention:
    convention = family_of(header).gguf
    assert convention is not None  # only a family that has one is in `GGUF_FAMILIES`
    return convention


def config_sizes(header: Header) -> dict[str, Any]:
    """The sizes that the metadata states, which can be read before the list of tensors."""
    hidden_size = header.architecture_field("embedding_length")
    heads = header.architecture_field("attention.head_count")
    return {
        "hidden_size": hidden_size,
        "intermediate_size": header.architecture_field("feed_forward_length"),
        "num_hidden_layers": header.architecture_field("block_count"),
        "num_attention_heads": heads,
        "num_key_value_heads": header.architecture_field("attention.head_count_kv", heads),
        "head_dim": header.architecture_field("attention.key_length", hidden_size // heads),
        "max_position_embeddings": header.architecture_field("context_length"),
    }


def shape_config(header: Header) -> dict[str, Any]:
    """The part of the config that decides the shapes of the tensors, in every family."""
    return config_sizes(header) | {
        "vocab_size": header.tensors[EMBEDDING.weight.gguf].shape[0],
        "tie_word_embeddings": HEAD.weight.gguf not in header.tensors,
    }


def outline_of(header: Header) -> Architecture:
    return outline(family_of(header), shape_config(header))


def transformers_names(header: Header) -> dict[str, str]:
    """For each tensor in the file. One that the family does not have keeps its name."""
    module_names = {}
    for weight in outline_of(header).weights():
        for part in weight.parts:
            module_names[module_of(part.tensor.gguf)] = module_of(part.tensor.safetensors)

    names = {}
    for tensor in header.tensors:
        module = module_of(tensor)
        names[tensor] = module_names.get(module, module) + tensor.removeprefix(module)
    return names


def module_of(tensor: str) -> str:
    """A module's weight and its bias go by the same name, with another ending."""
    return tensor.removesuffix(".weight").removesuffix(".bias")
