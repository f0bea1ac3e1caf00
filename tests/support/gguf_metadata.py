"""The metadata that a GGUF file has for a transformers config. It shares no code with the product."""

import math

_ARCHITECTURES = {
    "ernie4_5_moe": "ernie4_5-moe",
    "gemma4_unified": "gemma4",
    "glm": "chatglm",
    "gpt_oss": "gpt-oss",
    "granitemoeshared": "granitemoe",
    "ministral": "llama",
    "ministral3": "mistral3",
    "mistral": "llama",
    "mixtral": "llama",
}
_WITH_UNDERSCORES = ("ernie4_5", "seed_oss")

# Each key, with the fields of a config that may hold its value. The first that is set counts.
_KEYS = {
    "block_count": ["num_hidden_layers"],
    "context_length": ["max_position_embeddings"],
    "embedding_length": ["hidden_size"],
    "feed_forward_length": ["intermediate_size"],
    "attention.head_count": ["num_attention_heads"],
    "attention.head_count_kv": ["num_key_value_heads"],
    "attention.layer_norm_rms_epsilon": ["rms_norm_eps", "norm_eps"],
    "attention.sliding_window": ["sliding_window"],
    "attn_logit_softcapping": ["attn_logit_softcapping"],
    "final_logit_softcapping": ["final_logit_softcapping"],
    "attention.scale": ["attention_multiplier"],
    "embedding_scale": ["embedding_multiplier"],
    "residual_scale": ["residual_multiplier"],
    "logit_scale": ["logits_scaling"],
    "expert_count": ["num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"],
    "expert_used_count": ["num_experts_per_tok", "top_k_experts", "moe_k"],
    "expert_feed_forward_length": ["moe_intermediate_size"],
    "expert_shared_feed_forward_length": ["shared_expert_intermediate_size", "shared_intermediate_size"],
    "expert_shared_count": ["n_shared_experts", "moe_num_shared_experts"],
    "expert_weights_scale": ["routed_scaling_factor"],
    "expert_weights_norm": ["norm_topk_prob"],
    "leading_dense_block_count": ["first_k_dense_replace", "num_dense_layers", "moe_layer_start_index"],
    "interleave_moe_layer_step": ["moe_layer_interval"],
    "shortconv.l_cache": ["conv_L_cache"],
    "ssm.conv_kernel": ["linear_conv_kernel_dim"],
    "ssm.state_size": ["linear_key_head_dim"],
    "ssm.group_count": ["linear_num_key_heads"],
    "ssm.time_step_rank": ["linear_num_value_heads"],
}
_ROPE_KEYS = {
    "rope.freq_base": "rope_theta",
    "attention.temperature_scale": "llama_4_scaling_beta",
    "rope.scaling.yarn_log_multiplier": "mscale_all_dim",
}
_SIGMOID = 2  # among llama.cpp's ways to score experts


def architecture_of(config):
    kind = config["model_type"].removesuffix("_text")
    if kind == "granitemoehybrid":
        return "granitemoe" if config["num_local_experts"] else "granite"
    return _ARCHITECTURES.get(kind) or (kind if kind in _WITH_UNDERSCORES else kind.replace("_", ""))


def head_size_of(config):
    return config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]


def full_rope_of(config):
    return config["rope_parameters"].get("full_attention", config["rope_parameters"])


def metadata_of(config):
    """Without the architecture's prefix. A value of None is not written."""
    keys = {key: next(filter(None, map(config.get, fields)), None) for key, fields in _KEYS.items()}
    if not keys["expert_count"]:
        keys = {key: value for key, value in keys.items() if not key.startswith("expert_")}
    keys["attention.key_length"] = keys["attention.value_length"] = head_size_of(config)
    keys |= _rope_keys(config)

    architecture = architecture_of(config)
    if architecture in ("gemma4", "lfm3", "mellum"):
        keys["attention.sliding_window_pattern"] = _layers_of_type(config, "sliding_attention")
    if architecture == "gemma4":
        keys |= _gemma_4_keys(config)
    if architecture.startswith("lfm"):
        keys |= _lfm_keys(config)
    if "linear_num_value_heads" in config:
        keys |= _delta_net_keys(config)
    if architecture == "gpt-oss":
        keys["expert_feed_forward_length"] = config["intermediate_size"]
    if config["model_type"] == "granitemoehybrid":
        keys["attention.head_count_kv"] = [config["num_key_value_heads"]] * config["num_hidden_layers"]
        keys["rope.scaling.finetuned"] = config["position_embedding_type"] == "rope"
    if architecture == "smollm3":
        keys["attention.rope_pattern"] = [bool(flag) for flag in config["no_rope_layers"]]
    return keys


def _layers_of_type(config, layer_type):
    return [each == layer_type for each in config["layer_types"]]


def _rope_keys(config):
    rope = full_rope_of(config)
    keys = {key: float(rope[field]) for key, field in _ROPE_KEYS.items() if field in rope}
    keys["rope.freq_base_swa"] = config["rope_parameters"].get("sliding_attention", {}).get("rope_theta")
    rotated_share = 1 if rope["rope_type"] == "proportional" else rope.get("partial_rotary_factor", 1)
    keys["rope.dimension_count"] = int(head_size_of(config) * rotated_share)
    if rope["rope_type"] in ("linear", "yarn"):
        keys |= {"rope.scaling.type": rope["rope_type"], "rope.scaling.factor": rope["factor"]}
    if rope["rope_type"] in ("yarn", "longrope"):
        keys["rope.scaling.original_context_length"] = rope["original_max_position_embeddings"]
    if rope["rope_type"] == "longrope":
        original = rope["original_max_position_embeddings"]
        keys["rope.scaling.attn_factor"] = math.sqrt(math.log(config["max_position_embeddings"], original))
    return keys


def full_layer_fields(config):
    """Of a Gemma 4, whose last layer is always a full one."""
    return config | config["per_layer_config"][max(config["per_layer_config"], key=int)]


def _gemma_4_keys(config):
    full = full_layer_fields(config)
    layers = [config if slides else full for slides in _layers_of_type(config, "sliding_attention")]
    shared = config["num_kv_shared_layers"]
    widths = [1] * (len(layers) - shared) + [2 if config["use_double_wide_mlp"] else 1] * shared
    keys = {
        "attention.head_count_kv": [layer["num_key_value_heads"] for layer in layers],
        "attention.shared_kv_layers": shared,
        "embedding_length_per_layer_input": config.get("hidden_size_per_layer_input", 0),
        "feed_forward_length": [width * config["intermediate_size"] for width in widths],
    }
    for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
        keys |= {key: full["head_dim"], f"{key}_swa": config["head_dim"]}
    return keys


def _lfm_keys(config):
    kv_heads = config["num_key_value_heads"]
    keys = {"attention.head_count_kv": [0 if each else kv_heads for each in _layers_of_type(config, "conv")]}
    if "num_experts" in config:
        keys["expert_gating_func"] = _SIGMOID
    return keys


def _delta_net_keys(config):
    return {
        "ssm.inner_size": config["linear_num_value_heads"] * config["linear_value_head_dim"],
        "full_attention_interval": config["layer_types"].index("full_attention") + 1,
        "attention.recurrent_layers": _layers_of_type(config, "linear_attention"),
        "rope.dimension_sections": [1, 1, 1, 0],
    }
