"""The fields of a config that every family's metadata gives alike, and some that several families share."""

from typing import Any

from backend.architectures.builders import EMBEDDING, FULL_ATTENTION, HEAD, SLIDING_ATTENTION
from backend.architectures.gguf.rope import rope_parameters
from backend.architectures.gguf_metadata import Metadata


def sizes(metadata: Metadata) -> dict[str, Any]:
    """They take no work to read, so they can be held to limits before anything is made of them."""
    hidden_size = metadata.count("embedding_length")
    heads = metadata.first_count("attention.head_count")
    # A model in which every layer has experts need not state the size of a dense feed-forward.
    unused_size = hidden_size if has_experts(metadata) else None
    return {
        "hidden_size": hidden_size,
        "intermediate_size": metadata.first_count("feed_forward_length", unused_size),
        "num_hidden_layers": metadata.layer_count,
        "num_attention_heads": heads,
        "num_key_value_heads": metadata.first_count("attention.head_count_kv", heads),
        "head_dim": metadata.count("attention.key_length", hidden_size // heads),
        "max_position_embeddings": metadata.count("context_length"),
    }


def common_fields(metadata: Metadata) -> dict[str, Any]:
    fields = sizes(metadata)
    if EMBEDDING.weight.gguf in metadata.shapes:
        fields["vocab_size"] = metadata.shapes[EMBEDDING.weight.gguf][0]
    return fields | {
        "tie_word_embeddings": HEAD.weight.gguf not in metadata.shapes,
        "rms_norm_eps": metadata.number("attention.layer_norm_rms_epsilon"),
        "rope_parameters": rope_parameters(metadata, fields["head_dim"]),
    }


def has_attention_bias(metadata: Metadata) -> bool:
    return metadata.has_tensor("attn_q.bias", "attn_qkv.bias")


def has_experts(metadata: Metadata) -> bool:
    return metadata.count("expert_count", 0) > 0


def expert_fields(metadata: Metadata, count_field: str) -> dict[str, Any]:
    """Families differ in what they call the number of experts."""
    return {
        count_field: metadata.count("expert_count"),
        "num_experts_per_tok": metadata.count("expert_used_count"),
    }


def expert_size(metadata: Metadata) -> int:
    """The tensors tell, since some converters leave the size out of the metadata."""
    return metadata.columns_of("ffn_down_exps.weight") or metadata.first_count(
        "expert_feed_forward_length", 1
    )


def shared_expert_size(metadata: Metadata) -> int:
    """Zero if there is none. The metadata of some families states a wrong size."""
    return metadata.columns_of("ffn_down_shexp.weight") or 0


def window_fields(metadata: Metadata, usual_period: int) -> dict[str, Any]:
    """A file lists the layers that slide, or says that the last of every so many does not."""
    window = metadata.count("attention.sliding_window", 0)
    slides = metadata.by_layer("attention.sliding_window_pattern")
    if slides is None:
        period = metadata.count("attention.sliding_window_pattern", usual_period)
        slides = [(index + 1) % period for index in range(metadata.layer_count)]
    return {
        "sliding_window": window or metadata.count("context_length"),
        "layer_types": [SLIDING_ATTENTION if window and flag else FULL_ATTENTION for flag in slides],
    }
