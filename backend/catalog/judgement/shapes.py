"""Whether a model's tensors are those that its config describes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from backend.catalog.judgement.declared import is_declared, with_defaults
from backend.catalog.judgement.limits import is_count
from backend.refusal import impossible_value, lacks_weights, wrong_shape

Shape = tuple[int, ...]

_LAYER_NUMBER = re.compile(r"\.(\d{1,9})\.")
_HEAD_NORMS = ("self_attn.q_norm", "self_attn.k_norm")
_OUTPUT_NORMS = ("pre_feedforward_layernorm", "post_feedforward_layernorm")
# The kinds that lay their tensors out as Llama does, each with the norms that its layers add.
_LLAMA_LIKE: dict[str, tuple[str, ...]] = {
    "llama": (),
    "mistral": (),
    "qwen2": (),
    "qwen3": _HEAD_NORMS,
    "phi3": (),
    "granite": (),
    "smollm3": (),
    "gemma": (),
    "gemma2": _OUTPUT_NORMS,
    "gemma3_text": _HEAD_NORMS + _OUTPUT_NORMS,
}
# Without a `head_dim`, these take a fixed one. The others divide the hidden size among the heads.
_OWN_HEAD_SIZE = {"qwen3": 128, "gemma": 256, "gemma2": 256, "gemma3_text": 256}
# The kinds whose config can add biases to a part of each layer. Qwen2 always has three.
_ATTENTION_BIAS_KINDS = ("llama", "qwen3", "granite", "smollm3", "gemma", "gemma2", "gemma3_text")
_MLP_BIAS_KINDS = ("llama", "granite", "smollm3")
_QWEN2_BIASES = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
_BIAS_SWITCHES = ("attention_bias", "mlp_bias", "use_bias", "enable_bias", "conv_bias", "bias")
_WIDTHS = ("vocab_size", "hidden_size", "n_embd", "n_inner", "n_positions", "ffn_dim")
_SIZES = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)


def confirm_shapes(config: dict[str, Any], stored: dict[str, Shape], name: str) -> bool:
    """Raises where the two are sure to differ, and gives False where only loading could tell."""
    shapes = {tensor.removeprefix("model."): shape for tensor, shape in stored.items()}
    states_every_size = all(is_count(config.get(size)) for size in _SIZES)
    if config["model_type"] not in _LLAMA_LIKE or not states_every_size or "norm.weight" not in shapes:
        return config["model_type"] not in _LLAMA_LIKE and _roughly_agree(config, stored)

    if config["num_attention_heads"] % config["num_key_value_heads"]:
        raise impossible_value(name, "num_key_value_heads", config["num_key_value_heads"])
    if _is_tied(config) and "lm_head.weight" in shapes:
        shapes.setdefault("embed_tokens.weight", shapes["lm_head.weight"])  # either one may be stored
    for tensor, expected in _llama_shapes(config):
        if tensor not in shapes:
            raise lacks_weights(name, tensor)
        if shapes[tensor] != expected:
            raise wrong_shape(name, tensor)
    return True


def _llama_shapes(config: dict[str, Any]) -> Iterator[tuple[str, Shape]]:
    kind = config["model_type"]
    hidden = config["hidden_size"]
    intermediate = config["intermediate_size"]
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or _OWN_HEAD_SIZE.get(kind) or hidden // heads
    queries = heads * head_size
    keys = config["num_key_value_heads"] * head_size

    layer: dict[str, Shape] = {
        "input_layernorm": (hidden,),
        "post_attention_layernorm": (hidden,),
        "self_attn.o_proj": (hidden, queries),
        "mlp.down_proj": (hidden, intermediate),
    }
    if kind == "phi3":
        layer["self_attn.qkv_proj"] = (queries + 2 * keys, hidden)
        layer["mlp.gate_up_proj"] = (2 * intermediate, hidden)
    else:
        layer["self_attn.q_proj"] = (queries, hidden)
        layer["self_attn.k_proj"] = (keys, hidden)
        layer["self_attn.v_proj"] = (keys, hidden)
        layer["mlp.gate_proj"] = (intermediate, hidden)
        layer["mlp.up_proj"] = (intermediate, hidden)
    for norm in _LLAMA_LIKE[kind]:
        layer[norm] = (head_size,) if norm in _HEAD_NORMS else (hidden,)

    yield "embed_tokens.weight", (config["vocab_size"], hidden)
    for number in range(config["num_hidden_layers"]):
        for module, shape in layer.items():
            yield f"layers.{number}.{module}.weight", shape
            if module.endswith("_proj") and _has_bias(config, module):
                yield f"layers.{number}.{module}.bias", shape[:1]
    if not _is_tied(config):
        yield "lm_head.weight", (config["vocab_size"], hidden)


def _has_bias(config: dict[str, Any], projection: str) -> bool:
    kind = config["model_type"]
    if kind == "qwen2":
        return projection in _QWEN2_BIASES
    if projection.startswith("mlp."):
        return kind in _MLP_BIAS_KINDS and config.get("mlp_bias") is True
    return kind in _ATTENTION_BIAS_KINDS and config.get("attention_bias") is True


def _is_tied(config: dict[str, Any]) -> bool:
    """Whether the output layer shares the embeddings' weights. The default differs from kind to kind."""
    return bool(with_defaults(config, config["model_type"]).get("tie_word_embeddings", True))


def _roughly_agree(config: dict[str, Any], stored: dict[str, Shape]) -> bool:
    """What can be compared without knowing the family's names for its tensors."""
    text = text_config(config)
    dimensions = {size for shape in stored.values() for size in shape}
    if not dimensions.issuperset(text[size] for size in _WIDTHS if is_count(text.get(size))):
        return False
    # Projections may be stored alone, or fused with their neighbours.
    if not all(dimensions & widths for widths in _projection_widths(text, text_kind(config))):
        return False
    wants_biases = any(text.get(switch) is True for switch in _BIAS_SWITCHES)
    if wants_biases and not any(tensor.endswith(".bias") and "norm" not in tensor for tensor in stored):
        return False

    layers = text.get("num_hidden_layers") or text.get("n_layer")
    numbers = {int(number) for tensor in stored for number in _LAYER_NUMBER.findall(f".{tensor}")[:1]}
    if isinstance(layers, int) and not numbers.issuperset(range(layers)):
        return False
    # Layers that borrow another's keys and values rightly lack some tensors.
    if isinstance(layers, int) and not text.get("num_kv_shared_layers") and _has_a_gap(stored, layers):
        return False

    vocabulary_tables = sum(
        len(shape) == 2 and shape[0] == text.get("vocab_size") for shape in stored.values()
    )
    return _is_tied(config) or vocabulary_tables >= 2


def _projection_widths(text: dict[str, Any], kind: str) -> Iterator[set[int]]:
    """For each projection that the config sizes, the widths that it can be stored with."""
    inner = text.get("moe_intermediate_size") or text.get("intermediate_size")
    # LFM2 derives its own width from the stated one.
    if is_count(inner) and is_declared("intermediate_size", kind) and kind != "lfm2":
        yield {inner, 2 * inner}

    heads = text.get("num_attention_heads")
    key_heads = text.get("num_key_value_heads") if is_declared("num_key_value_heads", kind) else None
    hidden = text.get("hidden_size")
    has_latent_attention = "kv_lora_rank" in text
    if is_count(heads) and is_count(key_heads) and is_count(hidden) and not has_latent_attention:
        head_size = text["head_dim"] if is_count(text.get("head_dim")) else hidden // heads
        yield {key_heads * head_size, (heads + 2 * key_heads) * head_size}


def _has_a_gap(stored: dict[str, Shape], layers: int) -> bool:
    """Whether a layer has only some of the tensors that another in its stack has."""
    stacks: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for tensor in stored:
        parts = _LAYER_NUMBER.split(tensor, maxsplit=1)
        if len(parts) == 3 and int(parts[1]) < layers:
            stack, number, name_in_layer = parts
            stacks[stack][int(number)].add(name_in_layer)
    for layers_of_stack in stacks.values():
        layouts = set(map(frozenset, layers_of_stack.values()))
        if any(one < other for one in layouts for other in layouts):
            return True
    return False


def text_kind(config: dict[str, Any]) -> str:
    kind = str(config["model_type"])
    return kind if text_config(config) is config else f"{kind}_text"


def text_config(config: dict[str, Any]) -> dict[str, Any]:
    """Models that also see or hear keep the sizes of their language model in a part of its own."""
    part = config.get("text_config")
    return part if isinstance(part, dict) else config
