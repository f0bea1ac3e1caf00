"""Whether a model's tensors are those that its config describes."""

import re
from collections.abc import Iterator
from typing import Any

from backend.models.judgement.limits import is_count
from backend.models.refusal import impossible_value, lacks_weights, wrong_shape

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
    if config.get("tie_word_embeddings") is not False and "lm_head.weight" in shapes:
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
    if config.get("tie_word_embeddings") is False:
        yield "lm_head.weight", (config["vocab_size"], hidden)


def _roughly_agree(config: dict[str, Any], stored: dict[str, Shape]) -> bool:
    """What can be compared without knowing the family's names for its tensors."""
    text = text_config(config)
    dimensions = {size for shape in stored.values() for size in shape}
    stated = [text[size] for size in ("vocab_size", "hidden_size", "n_embd") if is_count(text.get(size))]
    if not dimensions.issuperset(stated):
        return False

    layers = text.get("num_hidden_layers") or text.get("n_layer")
    numbers = {int(number) for tensor in stored for number in _LAYER_NUMBER.findall(f".{tensor}")[:1]}
    if isinstance(layers, int) and not numbers.issuperset(range(layers)):
        return False

    vocabulary_tables = sum(
        len(shape) == 2 and shape[0] == text.get("vocab_size") for shape in stored.values()
    )
    return config.get("tie_word_embeddings") is not False or vocabulary_tables >= 2


def text_config(config: dict[str, Any]) -> dict[str, Any]:
    """Models that also see or hear keep the sizes of their language model in a part of its own."""
    part = config.get("text_config")
    return part if isinstance(part, dict) else config
