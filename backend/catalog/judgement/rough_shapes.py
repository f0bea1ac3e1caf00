"""Compares a config with a model's tensors, for a kind whose names for its tensors are not known."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import Any

from backend.architectures.tensors import Shape
from backend.catalog.judgement.configs import text_config, text_kind
from backend.catalog.judgement.declared import is_declared, with_defaults
from backend.catalog.judgement.limits import is_count

_LAYER_NUMBER = re.compile(r"\.(\d{1,9})\.")
_BIAS_SWITCHES = ("attention_bias", "mlp_bias", "use_bias", "enable_bias", "conv_bias", "bias")
_WIDTHS = ("vocab_size", "hidden_size", "n_embd", "n_inner", "n_positions", "ffn_dim")


def roughly_agree(config: dict[str, Any], stored: dict[str, Shape]) -> bool:
    text = text_config(config)
    return (
        _has_the_widths(text, text_kind(config), stored)
        and _has_the_biases(text, stored)
        and _has_the_layers(text, stored)
        and _has_a_head(config, stored)
    )


def _has_the_widths(text: dict[str, Any], kind: str, stored: dict[str, Shape]) -> bool:
    """Each width that the config states must be a dimension of some tensor."""
    dimensions = {size for shape in stored.values() for size in shape}
    stated = {text[field] for field in _WIDTHS if is_count(text.get(field))}
    return stated <= dimensions and all(dimensions & widths for widths in _projection_widths(text, kind))


def _projection_widths(text: dict[str, Any], kind: str) -> Iterator[set[int]]:
    """For each projection that the config sizes, its width alone and when fused with its neighbours."""
    inner = text.get("moe_intermediate_size") or text.get("intermediate_size")
    if is_count(inner) and is_declared("intermediate_size", kind):
        yield {inner, 2 * inner}

    heads = text.get("num_attention_heads")
    kv_heads = text.get("num_key_value_heads") if is_declared("num_key_value_heads", kind) else None
    hidden_size = text.get("hidden_size")
    has_latent_attention = "kv_lora_rank" in text
    if is_count(heads) and is_count(kv_heads) and is_count(hidden_size) and not has_latent_attention:
        head_size = text["head_dim"] if is_count(text.get("head_dim")) else hidden_size // heads
        yield {kv_heads * head_size, (heads + 2 * kv_heads) * head_size}


def _has_the_biases(text: dict[str, Any], stored: dict[str, Shape]) -> bool:
    if not any(text.get(switch) is True for switch in _BIAS_SWITCHES):
        return True
    return any(tensor.endswith(".bias") and "norm" not in tensor for tensor in stored)


def _has_the_layers(text: dict[str, Any], stored: dict[str, Shape]) -> bool:
    layer_count = text.get("num_hidden_layers") or text.get("n_layer")
    if not isinstance(layer_count, int):
        return True

    # The dot in front lets a name start with its layer's number.
    matches = (_LAYER_NUMBER.search(f".{tensor}") for tensor in stored)
    numbers = {int(match[1]) for match in matches if match}
    if not numbers.issuperset(range(layer_count)):
        return False

    # Layers that borrow another's keys and values rightly lack some tensors.
    return bool(text.get("num_kv_shared_layers")) or not _has_a_gap(stored, layer_count)


def _has_a_gap(stored: dict[str, Shape], layer_count: int) -> bool:
    """Whether a layer has only some of the tensors that another in its stack has.

    A stack is the layers whose names start alike. A model that also sees has one for text and one for images.
    """
    stacks: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for tensor in stored:
        match = _LAYER_NUMBER.search(tensor)
        if match and int(match[1]) < layer_count:
            stack = tensor[: match.start()]
            name_in_layer = tensor[match.end() :]
            stacks[stack][int(match[1])].add(name_in_layer)

    for layers in stacks.values():
        layouts = {frozenset(names) for names in layers.values()}
        if any(one < other for one, other in permutations(layouts, 2)):
            return True
    return False


def _has_a_head(config: dict[str, Any], stored: dict[str, Shape]) -> bool:
    """A head that is not tied to the embedding is a second matrix with a row for each token."""
    if with_defaults(config, config["model_type"]).get("tie_word_embeddings", True):
        return True
    vocabulary_size = text_config(config).get("vocab_size")
    tables = [shape for shape in stored.values() if len(shape) == 2 and shape[0] == vocabulary_size]
    return len(tables) >= 2
