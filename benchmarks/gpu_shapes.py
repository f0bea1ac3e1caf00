"""The configs of the GPU benchmark's models. They have the shapes of real ones, and random weights."""

from typing import Any

_LLAMA_3 = {"model_type": "llama", "vocab_size": 128_256, "num_attention_heads": 32, "num_key_value_heads": 8}
_LLAMA_3_2_1B = {
    **_LLAMA_3,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "tie_word_embeddings": True,
}
_LLAMA_3_1_8B = {**_LLAMA_3, "hidden_size": 4096, "intermediate_size": 14_336, "num_hidden_layers": 32}
# With 16 of its 48 layers, so that the peer and all of our formats fit one card together.
_QWEN_3_30B_A3B = {
    "model_type": "qwen3_moe",
    "vocab_size": 151_936,
    "hidden_size": 2048,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "head_dim": 128,
    "num_experts": 128,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 768,
    "norm_topk_prob": True,
}
_QWEN_3_5_4B = {
    "model_type": "qwen3_5_text",
    "vocab_size": 248_320,
    "hidden_size": 2560,
    "intermediate_size": 9216,
    "num_hidden_layers": 32,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 32,
    "tie_word_embeddings": True,
}

SHAPES: dict[str, dict[str, Any]] = {
    "1B": _LLAMA_3_2_1B,
    "8B": _LLAMA_3_1_8B,
    "experts": _QWEN_3_30B_A3B,
    "hybrid": _QWEN_3_5_4B,
}
WITH_COMPILED_PEER = ("1B", "8B")
