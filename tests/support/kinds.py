"""A tiny model of each kind of which the list of models says that it fits."""

from transformers import AutoConfig, AutoModelForImageTextToText

from tests.support.models import ODD_SIZES, save_tiny_model
from tests.support.tokenizers import byte_tokenizer

_NO_GROUPS = {"num_key_value_heads": "unset"}
_HEAD = {"head_dim": 16}
_EXPERTS = {"moe_intermediate_size": 16, "num_experts_per_tok": 2}
_GEMMA_4 = _HEAD | {
    "global_head_dim": 32,
    "layer_types": ["sliding_attention", "full_attention"],
    "vocab_size_per_layer_input": 267,
}
_QWEN_3_5 = _HEAD | {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
_CHANGES = {
    **dict.fromkeys(("bloom", "falcon", "gpt2", "gpt_neox"), _NO_GROUPS),
    **dict.fromkeys(("gemma", "gemma2", "gemma3_text", "glm4", "qwen3"), _HEAD),
    "deepseek_v3": _EXPERTS
    | {"num_key_value_heads": 6, "n_routed_experts": 4, "n_group": 1, "topk_group": 1}
    | {"first_k_dense_replace": 1, "q_lora_rank": 16, "kv_lora_rank": 16},
    "gemma4_text": _GEMMA_4,
    "glm4_moe": _EXPERTS | _HEAD | {"n_routed_experts": 4},
    "gpt_oss": _HEAD | {"num_local_experts": 4, "hidden_size": 64, "intermediate_size": 64},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "mamba": {"intermediate_size": "unset"},
    "mixtral": {"num_local_experts": 2},
    "olmoe": {"num_experts": 4, "num_experts_per_tok": 2, "num_key_value_heads": 6},
    "opt": _NO_GROUPS | {"ffn_dim": 104},
    "qwen3_5_text": _QWEN_3_5,
    "qwen3_moe": _EXPERTS | {"num_experts": 4},
}
_VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
_THAT_SEE = {
    "gemma3": {"text_config": ODD_SIZES | _HEAD, "vision_config": _VISION},
    "gemma4": {"text_config": ODD_SIZES | _GEMMA_4},
    "qwen3_5": {
        "text_config": ODD_SIZES | _QWEN_3_5,
        "vision_config": {"hidden_size": 32, "intermediate_size": 32, "depth": 1, "num_heads": 2},
    },
}


def save_kind(folder, kind):
    if kind not in _THAT_SEE:
        return save_tiny_model(folder, kind, **_CHANGES.get(kind, {}))
    config = AutoConfig.for_model(kind, **_THAT_SEE[kind])
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    byte_tokenizer().save_pretrained(folder)
    return folder
