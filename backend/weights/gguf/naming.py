"""transformers' names for a GGUF file's tensors and sizes."""

import re
from typing import Any

from backend.weights.gguf.header import Header

_OUTER = {"token_embd": "model.embed_tokens", "output_norm": "model.norm", "output": "lm_head"}
_IN_LAYER = {
    "attn_norm": "input_layernorm",
    **{f"attn_{part}": f"self_attn.{part}_proj" for part in ("q", "k", "v", "qkv")},
    **{f"attn_{part}_norm": f"self_attn.{part}_norm" for part in "qk"},
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    **{f"ffn_{part}": f"mlp.{part}_proj" for part in ("gate", "up", "down")},
}
_FOUR_NORMS = {
    "ffn_norm": "pre_feedforward_layernorm",
    "post_attention_norm": "post_attention_layernorm",
    "post_ffw_norm": "post_feedforward_layernorm",
}
_OWN_NAMES = {"gemma2": _FOUR_NORMS, "gemma3": _FOUR_NORMS, "phi3": {"ffn_up": "mlp.gate_up_proj"}}
_TENSOR = re.compile(r"(?:blk\.(\d+)\.)?(.*?)(\.weight|\.bias|)\Z", re.DOTALL)


def transformers_name(tensor: str, architecture: str) -> str:
    layer, part, leaf = _TENSOR.findall(tensor)[0]
    if not layer:
        return f"{_OUTER.get(part, part)}{leaf}"
    module = _OWN_NAMES.get(architecture, {}).get(part) or _IN_LAYER.get(part, part)
    return f"model.layers.{layer}.{module}{leaf}"


def config_sizes(header: Header) -> dict[str, Any]:
    hidden = header.own("embedding_length")
    heads = header.own("attention.head_count")
    return {
        "hidden_size": hidden,
        "intermediate_size": header.own("feed_forward_length"),
        "num_hidden_layers": header.own("block_count"),
        "num_attention_heads": heads,
        "num_key_value_heads": header.own("attention.head_count_kv", heads),
        "head_dim": header.own("attention.key_length", hidden // heads),
        "max_position_embeddings": header.own("context_length"),
    }
