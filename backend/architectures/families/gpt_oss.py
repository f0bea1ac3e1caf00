"""gpt-oss: attention sinks, a window in every other layer, and clamped experts that have biases."""

from dataclasses import replace

from backend.architectures.architecture import (
    Architecture,
    Clamping,
    DenseFeedForward,
    Experts,
    Layer,
    Linear,
    Router,
)
from backend.architectures.builders import SLIDING_ATTENTION, LayerBuilder, decoder, with_layer_pattern
from backend.architectures.expert_builders import router_linear, stacked_experts
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import expert_fields, has_attention_bias, window_fields
from backend.architectures.gguf_metadata import Metadata
from backend.architectures.tensors import Interleaving, Part, Vector

_ALTERNATE_ROWS = Interleaving(run=1, period=2)  # the gate has the even rows, and the up projection the odd
_PERIOD = 2  # of the layer types
_OLLAMA_NAMES = {
    "attn_output": "attn_out",
    "attn_sinks.weight": "attn_sinks",
    "post_attention_norm": "ffn_norm",
    # In this one tensor the rows alternate, as they do in safetensors files.
    "ffn_gate_exps": "ffn_gate_up_exps",
    "ffn_up_exps": "ffn_gate_up_exps",
}


def _build(config: Config) -> Architecture:
    return decoder(with_layer_pattern(config, SLIDING_ATTENTION, _PERIOD), _layer)


def _layer(build: LayerBuilder) -> Layer:
    config = build.config
    attention = build.attention(
        window=build.window_by_layer_type(),
        rope=build.rope(),
        qkv_bias=config["attention_bias"],
        output_bias=config["attention_bias"],
    )
    sinks = build.vector("self_attn.sinks", "attn_sinks.weight", attention.heads)

    count = config["num_local_experts"]
    norm = build.feed_forward_norm("post_attention_norm")
    logits = router_linear(build, "mlp.router", count, has_bias=True)
    experts = Experts(
        count=count,
        per_token=config["num_experts_per_tok"],
        router=Router(norm=norm, linear=logits, scoring="softmax", normalizes=True),
        feed_forward=_feed_forward(build, count),
    )
    return build.layer(replace(attention, sinks=sinks), experts, feed_forward_norm=norm)


def _feed_forward(build: LayerBuilder, count: int) -> DenseFeedForward:
    config = build.config
    size = config["intermediate_size"]
    plain = stacked_experts(
        build, "mlp.experts.gate_up_proj", "mlp.experts.down_proj", count=count, size=size, transposed=True
    )
    stored_format = "mxfp4" if config["quantization_config"].get("quant_method") == "mxfp4" else None
    gate_up_parts = _alternating(*plain.gate_up.weight.parts)
    gate_up = replace(plain.gate_up.weight, parts=gate_up_parts, stored_format=stored_format)
    down = replace(plain.down.weight, stored_format=stored_format)
    gate_bias = Part(build.module("mlp.experts.gate_up_proj_bias", "ffn_gate_exps.bias"), size)
    up_bias = Part(build.module("mlp.experts.gate_up_proj_bias", "ffn_up_exps.bias"), size)
    down_bias = Part(build.module("mlp.experts.down_proj_bias", "ffn_down_exps.bias"), config["hidden_size"])
    return DenseFeedForward(
        size=size,
        activation="silu",
        clamping=Clamping(slope=config.get("swiglu_alpha", 1.702), limit=config.get("swiglu_limit", 7.0)),
        gate_up=Linear(gate_up, Vector(_alternating(gate_bias, up_bias), experts=count)),
        down=Linear(down, Vector((down_bias,), experts=count)),
    )


def _alternating(gate: Part, up: Part) -> tuple[Part, Part]:
    return (
        replace(gate, first_row=0, interleaving=_ALTERNATE_ROWS),
        replace(up, first_row=1, interleaving=_ALTERNATE_ROWS),
    )


def _missing_keys(metadata: Metadata) -> Config:
    return {"rope.scaling.type": "yarn", "rope.scaling.yarn_truncate": False}


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        **expert_fields(metadata, "num_local_experts"),
        **window_fields(metadata, _PERIOD),
        "attention_bias": has_attention_bias(metadata),
    }


FAMILY = Family(
    model_type="gpt_oss",
    build=_build,
    tensor_fields={
        "tie_word_embeddings": False,
        "head_dim": 64,
        "attention_bias": True,
        "layer_types": [],
        "sliding_window": 128,
        "num_local_experts": 128,
        "num_experts_per_tok": 4,
        "quantization_config": {},
    },
    other_fields=frozenset({"swiglu_alpha", "swiglu_limit"}),
    unread_fields=frozenset({"experts_per_token", "initial_context_length"}),
    overflows_float16=True,
    gguf=GgufConvention(
        names=("gpt-oss", "gptoss"),
        missing_keys=_missing_keys,
        config_fields=_gguf_fields,
        other_names=_OLLAMA_NAMES,
    ),
)
