"""The tensors that a GGUF file has for those of a checkpoint. It shares no code with the product."""

import re
from collections import defaultdict

import gguf
import torch
from transformers import LlamaConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from tests.support.gguf_metadata import architecture_of, full_layer_fields, full_rope_of, head_size_of

_INTERLEAVED_ROPE = ("llama", "granite", "granitemoe", "mistral3", "smollm3")
_NORMS_FROM_ZERO = ("gemma", "gemma2", "gemma3", "qwen35", "qwen35moe", "qwen3next")
# Newer than the gguf package, so they borrow its names for another architecture.
_NAMED_LIKE = {"lfm3": "lfm2", "mellum": "qwen3moe"}
# What the package's table lacks, by how the name ends.
_OTHER_NAMES = {
    "sinks": "attn_sinks.weight",
    "dt_bias": "ssm_dt.bias",
    "e_score_correction_bias": "exp_probs_b.bias",
    "expert_bias": "exp_probs_b.bias",
    "layer_scalar": "layer_output_scale.weight",
    "router.scale": "ffn_gate_inp.scale",
    "per_expert_scale": "ffn_down_exps.scale",
    "self_attn.gate_proj.weight": "attn_gate.weight",
    "post_operator_norm.weight": "post_attention_norm.weight",
    "post_ffn_norm.weight": "post_ffw_norm.weight",
}
_PROJECTIONS = {"w1": "gate", "w2": "down", "w3": "up", "input_linear": "gate_up", "output_linear": "down"}
_FEED_FORWARD = re.compile(
    r"model\.layers\.(\d+)\.(?:(?:\w+\.)?experts(?:\.(\d+))?|block_sparse_moe|(shared_mlp))\."
    r"(w\d|\w+_linear|[a-z_]+(?=_proj))(?:_proj)?(?:\.weight|(_bias))?"
)


def converted_tensors(stored, config):
    architecture = architecture_of(config)
    like = _NAMED_LIKE.get(architecture, architecture)
    number = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == like)
    names = gguf.get_tensor_name_map(number, config["num_hidden_layers"])

    tensors = _rope_tensors(config)
    experts = defaultdict(dict)
    for name, tensor in stored.items():
        tensor = tensor.float()
        if match := _FEED_FORWARD.fullmatch(name):
            layer, expert, shared, projection, bias = match.groups()
            projection = _PROJECTIONS.get(projection, projection)
            suffix = "_exps" if not shared else "_shexp" if config["num_local_experts"] else ""
            pattern = f"blk.{layer}.ffn_{{}}{suffix}.{'bias' if bias else 'weight'}"
            if expert is None:
                tensors |= _feed_forward_tensors(pattern, projection, tensor, architecture)
            else:
                experts[pattern.format(projection)][int(expert)] = tensor
        elif name.endswith("in_proj_qkvz.weight"):
            tensors |= _ungrouped_projection(f"blk.{name.split('.')[2]}", tensor, config)
        else:
            gguf_name = _gguf_name(name, names)
            if architecture == "lfm3":
                gguf_name = gguf_name.replace("token_embd_norm", "output_norm")
            tensors[gguf_name] = _converted(gguf_name, tensor, config)
    return tensors | {
        name: torch.stack([each[index] for index in sorted(each)]) for name, each in experts.items()
    }


def _gguf_name(name, names):
    for ending, other in _OTHER_NAMES.items():
        if name.endswith(ending):
            return f"blk.{name.split('.')[2]}.{other}"
    # The package knows a dense feed-forward only where llama.cpp can run one.
    if dense := re.fullmatch(r"model\.layers\.(\d+)\.mlp\.(gate|up|down)_proj\.(\w+)", name):
        return "blk.{}.ffn_{}.{}".format(*dense.groups())
    found = "output.weight" if name == "lm_head.weight" else names.get_name(name, (".weight", ".bias"))
    assert found, name
    return found


def _feed_forward_tensors(pattern, projection, tensor, architecture):
    """For a tensor that holds all experts, or both the gate and the up projection."""
    if architecture == "gpt-oss" and tensor.ndim == 3:
        tensor = tensor.transpose(1, 2)
    if projection == "down" or architecture == "gemma4":
        return {pattern.format(projection): tensor}
    gate, up = (tensor[:, 0::2], tensor[:, 1::2]) if architecture == "gpt-oss" else tensor.chunk(2, -2)
    return {pattern.format("gate"): gate, pattern.format("up"): up}


def _ungrouped_projection(layer, tensor, config):
    key_heads = config["linear_num_key_heads"]
    key_size = config["linear_key_head_dim"]
    value_rows = len(tensor) // key_heads // 2 - key_size
    groups = tensor.unflatten(0, (key_heads, -1)).split([key_size, key_size, value_rows, value_rows], 1)
    *qkv, gates = (part.flatten(0, 1) for part in groups)
    return {f"{layer}.attn_qkv.weight": torch.cat(qkv), f"{layer}.attn_gate.weight": gates}


def _converted(name, tensor, config):
    architecture = architecture_of(config)
    module = re.sub(r"^blk\.\d+\.|\.(weight|bias)$", "", name)
    if architecture in _INTERLEAVED_ROPE and module in ("attn_q", "attn_k"):
        return tensor.unflatten(0, (-1, 2, head_size_of(config) // 2)).transpose(1, 2).reshape(tensor.shape)
    if architecture in _NORMS_FROM_ZERO and module.endswith("_norm") and module != "ssm_norm":
        return tensor + 1
    if tensor.ndim == 3:  # of a convolution
        tensor = tensor.squeeze(1)
    if module == "ssm_a":
        tensor = -tensor.exp()
    return _with_tiled_value_heads(module, tensor, config) if architecture.startswith("qwen35") else tensor


def _with_tiled_value_heads(module, tensor, config):
    key_heads = config["linear_num_key_heads"]
    group_size = config["linear_num_value_heads"] // key_heads

    def tiled(rows):
        return rows.unflatten(0, (key_heads, group_size, -1)).transpose(0, 1).reshape(rows.shape)

    if module in ("attn_qkv", "ssm_conv1d"):
        first_value = 2 * key_heads * config["linear_key_head_dim"]
        return torch.cat([tensor[:first_value], tiled(tensor[first_value:])])
    if module == "ssm_out":
        return tiled(tensor.T).T
    return tiled(tensor) if module in ("attn_gate", "ssm_alpha", "ssm_beta", "ssm_a", "ssm_dt") else tensor


def _rope_tensors(config):
    rope = full_rope_of(config)
    if rope["rope_type"] == "longrope":
        return {
            f"rope_factors_{each}.weight": torch.tensor(rope[f"{each}_factor"]) for each in ("short", "long")
        }
    if rope["rope_type"] not in ("llama3", "proportional"):
        return {}
    head_size = head_size_of(full_layer_fields(config) if config.get("per_layer_config") else config)
    holder = LlamaConfig(head_dim=head_size)
    holder.rope_parameters = dict(rope)
    scaled, _ = ROPE_INIT_FUNCTIONS[rope["rope_type"]](holder)
    plain = rope["rope_theta"] ** -(torch.arange(len(scaled)) / len(scaled))
    return {"rope_freqs.weight": (plain / scaled).clamp(max=1e30)}
