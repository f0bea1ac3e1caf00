"""A tiny config for each kind of model that the fast engines take."""

from transformers import CONFIG_MAPPING

MIXED = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 37}
SHORT = {"original_max_position_embeddings": 64, "rope_theta": 500.0}
_EXPERTS = {"num_local_experts": 7, "num_experts_per_tok": 3}
_QWEN_EXPERTS = {"num_experts": 7, "num_experts_per_tok": 3, "moe_intermediate_size": 40}
_SHARED_EXPERT = {"shared_expert_intermediate_size": 56}
_GRANITE = {
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.4,
    "attention_multiplier": 0.2,
    "logits_scaling": 4.0,
}
_GRANITE_4 = _GRANITE | {"layer_types": ["attention"] * 2, "shared_intermediate_size": 56, "mamba_n_heads": 4}
# Gates multiply one rounded product by another. Smaller weights keep the error at that of the other models.
_GENTLE = {"initializer_range": 0.06}
_DELTA_NET = _GENTLE | {
    "head_dim": 24,
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 20,
    "linear_value_head_dim": 28,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
}
_GEMMA_4 = MIXED | {"head_dim": 16, "global_head_dim": 24, "final_logit_softcapping": 3.0}
_GEMMA_4_LARGE = _GEMMA_4 | {"attention_k_eq_v": True, "num_global_key_value_heads": 1}
_LFM = _GENTLE | {"layer_types": ["conv", "full_attention"]}
FAMILIES = {
    "llama 2": (
        "llama",
        {
            "num_key_value_heads": 6,
            "rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4},
        },
    ),
    "llama 3": (
        "llama",
        {
            "rope_parameters": SHORT
            | {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
        },
    ),
    "llama with biases": ("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 80}),
    "smollm": ("llama", {"tie_word_embeddings": True, "num_key_value_heads": 1}),
    "smollm3": ("smollm3", {"no_rope_layers": [1, 0]}),
    "mistral": ("mistral", {"sliding_window": 37}),
    "mistral, window over a page": ("mistral", {"sliding_window": 130}),
    "qwen2": ("qwen2", MIXED | {"use_sliding_window": True}),
    "qwen3": ("qwen3", {"head_dim": 22, "rope_parameters": SHORT | {"rope_type": "yarn", "factor": 8.0}}),
    "phi3": ("phi3", {"sliding_window": 37, "partial_rotary_factor": 0.5}),
    "phi3, longrope": (
        "phi3",
        {
            "max_position_embeddings": 2048,
            "original_max_position_embeddings": 512,
            "rope_parameters": {
                "rope_type": "longrope",
                "rope_theta": 1e4,
                "short_factor": [1.5] * 6,
                "long_factor": [4.0] * 6,
            },
        },
    ),
    "granite": ("granite", _GRANITE),
    "seed-oss": ("seed_oss", {"head_dim": 16}),
    "seed-oss, other biases": (
        "seed_oss",
        {"head_dim": 16, "attention_bias": False, "attention_out_bias": True, "mlp_bias": True},
    ),
    "gemma": ("gemma", {"head_dim": 16}),
    "gemma2": (
        "gemma2",
        MIXED
        | {
            "head_dim": 16,
            "query_pre_attn_scalar": 9,
            "attn_logit_softcapping": 2.0,
            "final_logit_softcapping": 3.0,
        },
    ),
    "gemma3": ("gemma3_text", MIXED | {"head_dim": 16, "query_pre_attn_scalar": 9}),
    "gemma4, E": (
        "gemma4_text",
        _GEMMA_4
        | {
            "num_hidden_layers": 5,
            "layer_types": ["sliding_attention", *MIXED["layer_types"] * 2],
            "num_kv_shared_layers": 2,
            "use_double_wide_mlp": True,
            "hidden_size_per_layer_input": 20,
            "vocab_size_per_layer_input": 267,
        },
    ),
    "gemma4, dense": ("gemma4_text", _GEMMA_4_LARGE | {"hidden_size_per_layer_input": 0}),
    "gemma4, experts": (
        "gemma4_text",
        _GEMMA_4_LARGE
        | {
            "hidden_size_per_layer_input": 0,
            "enable_moe_block": True,
            "num_experts": 7,
            "top_k_experts": 3,
            "moe_intermediate_size": 40,
        },
    ),
    "gemma4, unified": ("gemma4_unified_text", _GEMMA_4_LARGE | {"attention_bias": True}),
    "ernie4.5": ("ernie4_5", {"head_dim": 16, "use_bias": True}),
    "ernie4.5 moe": ("ernie4_5_moe", {"moe_num_experts": 7, "moe_k": 3, "moe_intermediate_size": 20}),
    "glm": ("glm", {"head_dim": 20}),
    "glm4": ("glm4", {"head_dim": 20}),
    "glm4 moe": (
        "glm4_moe",
        {"n_routed_experts": 7, "num_experts_per_tok": 3, "moe_intermediate_size": 40}
        | {"head_dim": 20, "attention_bias": True, "use_qk_norm": True, "routed_scaling_factor": 1.5},
    ),
    "gpt-oss": (
        "gpt_oss",
        MIXED
        | _EXPERTS
        | {
            "head_dim": 16,
            "rope_parameters": SHORT | {"rope_type": "yarn", "factor": 8.0, "truncate": False},
        },
    ),
    "granite moe": ("granitemoe", _GRANITE | _EXPERTS),
    "granite moe, shared": ("granitemoeshared", _GRANITE | _EXPERTS | {"shared_intermediate_size": 56}),
    "granite 4": (
        "granitemoehybrid",
        _GRANITE_4 | {"num_local_experts": 0, "position_embedding_type": "rope"},
    ),
    "granite 4, experts without RoPE": ("granitemoehybrid", _GRANITE_4 | _EXPERTS),
    "lfm2": ("lfm2", _LFM | {"block_multiple_of": 24, "block_ffn_dim_multiplier": 1.2}),
    "lfm2, ending in a convolution with biases": (
        "lfm2",
        _GENTLE
        | {
            "layer_types": ["full_attention", "conv"],
            "conv_bias": True,
            "conv_L_cache": 4,
            "block_auto_adjust_ff_dim": False,
        },
    ),
    "lfm2 moe": ("lfm2_moe", _LFM | _QWEN_EXPERTS | {"num_dense_layers": 1, "routed_scaling_factor": 1.5}),
    "lfm3": (
        "lfm3",
        MIXED | {"head_dim": 16, "num_hidden_layers": 3, "layer_types": ["conv", *MIXED["layer_types"]]},
    ),
    "mellum": ("mellum", MIXED | _QWEN_EXPERTS | {"head_dim": 16, "mlp_layer_types": ["sparse", "dense"]}),
    "ministral": ("ministral", MIXED | {"head_dim": 16}),
    "ministral3": (
        "ministral3",
        {
            "head_dim": 16,
            "rope_parameters": SHORT
            | {"rope_type": "yarn", "factor": 8.0, "mscale": 1.0, "mscale_all_dim": 1.0}
            | {"llama_4_scaling_beta": 0.3},
        },
    ),
    "mixtral": ("mixtral", _EXPERTS | {"sliding_window": 37}),
    "qwen2 moe": ("qwen2_moe", _QWEN_EXPERTS | _SHARED_EXPERT | {"decoder_sparse_step": 2}),
    "qwen3 moe": ("qwen3_moe", _QWEN_EXPERTS | {"head_dim": 22, "norm_topk_prob": True}),
    "qwen3-next": ("qwen3_next", _DELTA_NET | _QWEN_EXPERTS | _SHARED_EXPERT | {"mlp_only_layers": [1]}),
    "qwen3.5": ("qwen3_5_text", _DELTA_NET),
    "qwen3.5, ending in a DeltaNet": (
        "qwen3_5_text",
        _DELTA_NET
        | {
            "layer_types": ["full_attention", "linear_attention"],
            "attention_bias": True,
            "linear_num_value_heads": 2,
            "linear_conv_kernel_dim": 3,
        },
    ),
    "qwen3.5 moe": ("qwen3_5_moe_text", _DELTA_NET | _QWEN_EXPERTS | _SHARED_EXPERT),
}

_THREE_AXES = {"rope_parameters": {"rope_type": "default", "rope_theta": 500.0, "mrope_section": [4, 2, 2]}}
_OLDER_THREE_AXES = {"rope_scaling": {"type": "mrope", "mrope_section": [2, 2, 2]}}
# Models that also see. The changes are to the config of the text model inside.
WRAPPED = {
    "gemma3": ("gemma3", FAMILIES["gemma3"][1]),
    "gemma4": ("gemma4", FAMILIES["gemma4, E"][1]),
    "gemma4, unified": ("gemma4_unified", _GEMMA_4_LARGE),
    "idefics3": ("idefics3", {}),
    "smolvlm": ("smolvlm", {}),
    "lfm2-vl": ("lfm2_vl", FAMILIES["lfm2"][1]),
    "internvl": ("internvl", {}),
    "lfm3-vl": ("lfm3_vl", FAMILIES["lfm3"][1]),
    "mistral small 3": ("mistral3", {"head_dim": 16}),
    "ministral3": ("mistral3", FAMILIES["ministral3"][1] | {"model_type": "ministral3"}),
    "qwen2-vl": ("qwen2_vl", _OLDER_THREE_AXES),
    "qwen2.5-vl": ("qwen2_5_vl", _OLDER_THREE_AXES | {"tie_word_embeddings": True}),
    "qwen3-vl": ("qwen3_vl", _THREE_AXES | {"head_dim": 16}),
    "qwen3-vl moe": ("qwen3_vl_moe", _THREE_AXES | _QWEN_EXPERTS | {"head_dim": 16}),
    "qwen3.5": ("qwen3_5", _DELTA_NET),
    "qwen3.5 moe": ("qwen3_5_moe", FAMILIES["qwen3.5 moe"][1]),
}


def _known_to_transformers(cases):
    """Its oldest supported release lacks the newest kinds."""
    return {name: (kind, changes) for name, (kind, changes) in cases.items() if kind in CONFIG_MAPPING}


FAMILIES = _known_to_transformers(FAMILIES)
WRAPPED = _known_to_transformers(WRAPPED)
EVERY_CASE = FAMILIES | {f"{name} that sees": case for name, case in WRAPPED.items()}
