"""A tiny config for each kind of model that the fast engines take."""

MIXED = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 37}
SHORT = {"original_max_position_embeddings": 64, "rope_theta": 500.0}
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
    "granite": (
        "granite",
        {
            "embedding_multiplier": 3.0,
            "residual_multiplier": 0.4,
            "attention_multiplier": 0.2,
            "logits_scaling": 4.0,
        },
    ),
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
}
