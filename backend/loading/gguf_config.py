"""The transformers config that a GGUF file's metadata stands for."""

from typing import Any

from transformers import AutoConfig

from backend.catalog.judgement.gguf_files import check_metadata
from backend.weights.gguf.header import ARCHITECTURES, Header
from backend.weights.gguf.naming import config_sizes
from backend.weights.gguf.tensors import read_floats

_LAYERS_OF_27B = {"gemma2": 46, "gemma3": 62}


def read_config(header: Header, name: str) -> Any:
    check_metadata(header, name)
    own = header.own
    family = header.architecture
    tensors = header.tensors
    fields = config_sizes(header)
    head_size = fields["head_dim"]
    fields |= {
        "vocab_size": tensors["token_embd.weight"].shape[0],
        "rms_norm_eps": own("attention.layer_norm_rms_epsilon"),
        "tie_word_embeddings": "output.weight" not in tensors,
        "rope_parameters": _rope(header, head_size),
        **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id")),
    }
    if family in ("llama", "granite"):
        fields |= {
            "attention_bias": "blk.0.attn_q.bias" in tensors,
            "mlp_bias": "blk.0.ffn_up.bias" in tensors,
        }
    if family == "granite":
        fields |= {f"{part}_multiplier": own(f"{part}_scale", 1.0) for part in ("embedding", "residual")}
        fields |= {"attention_multiplier": own("attention.scale"), "logits_scaling": own("logit_scale", 1.0)}
    if family == "phi3":
        fields["original_max_position_embeddings"] = own(
            "rope.scaling.original_context_length", own("context_length")
        )
    if family in ("phi3", *_LAYERS_OF_27B):
        fields["sliding_window"] = own("attention.sliding_window") or None
    if family in _LAYERS_OF_27B:
        is_27b = fields["num_hidden_layers"] == _LAYERS_OF_27B[family]
        share_of_hidden = fields["hidden_size"] // fields["num_attention_heads"]
        fields["query_pre_attn_scalar"] = share_of_hidden if is_27b else head_size
        fields |= {key: own(key) or None for key in ("attn_logit_softcapping", "final_logit_softcapping")}
    if family == "gemma3":
        local = {"rope_type": "default", "rope_theta": own("rope.freq_base_swa", 10_000.0)}
        fields["rope_parameters"] = {"full_attention": fields["rope_parameters"], "sliding_attention": local}
    return AutoConfig.for_model(ARCHITECTURES[family], **fields)


def generation_config(header: Header) -> dict[str, Any]:
    metadata = header.metadata
    ends = [metadata.get(f"tokenizer.ggml.{end}_token_id") for end in ("eos", "eot", "eom")]
    sampling = {"temperature": "temp", "top_k": "top_k", "top_p": "top_p", "min_p": "min_p"}
    return {"eos_token_id": ends} | {
        ours: metadata.get(f"general.sampling.{key}") for ours, key in sampling.items()
    }


def _rope(header: Header, head_size: int) -> dict[str, Any]:
    own = header.own
    kind = header.own("rope.scaling.type")
    rope = {"rope_type": "default", "rope_theta": own("rope.freq_base", 10_000.0)}
    original = {"original_max_position_embeddings": own("rope.scaling.original_context_length")}
    if (rotated := own("rope.dimension_count", head_size)) != head_size:
        rope["partial_rotary_factor"] = rotated / head_size
    # Llama 3's scaling comes as a divisor for each frequency, which is what LongRoPE takes too.
    if place := header.tensors.get("rope_freqs.weight") or header.tensors.get("rope_factors_short.weight"):
        divisors = read_floats(place).tolist()
        if "rope_freqs.weight" in header.tensors:
            original = dict.fromkeys(original, own("context_length"))
        scales = {"factor": 1.0, "attention_factor": own("rope.scaling.attn_factor", 1.0)}
        return (
            rope
            | original
            | scales
            | {"rope_type": "longrope", "short_factor": divisors, "long_factor": divisors}
        )
    if kind in ("linear", "yarn"):
        return (
            rope
            | {"rope_type": kind, "factor": own("rope.scaling.factor")}
            | (original if kind == "yarn" else {})
        )
    return rope
