"""The parts that most families share, under the tensor names that Llama made usual."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from backend.architectures.architecture import (
    Architecture,
    Attention,
    DenseFeedForward,
    Layer,
    Linear,
    RmsNorm,
    Rope,
    UnsupportedModelError,
)
from backend.architectures.family import Config
from backend.architectures.tensors import Matrix, Part, TensorName, Vector

EMBEDDING = TensorName("model.embed_tokens", "token_embd")
HEAD = TensorName("lm_head", "output")
FINAL_NORM = TensorName("model.norm", "output_norm")

FULL_ATTENTION = "full_attention"
SLIDING_ATTENTION = "sliding_attention"


def decoder(
    config: Config,
    build_layer: Callable[["LayerBuilder"], Layer],
    *,
    norm_offset: float = 0,
    embedding_scale: float = 1,
    logit_scale: float = 1,
    logit_cap: float | None = None,
) -> Architecture:
    """An embedding, the layers, a norm and a head."""
    hidden_size = config["hidden_size"]
    embedding = Matrix((Part(EMBEDDING.weight, config["vocab_size"]),), hidden_size)
    own_head = Matrix((Part(HEAD.weight, config["vocab_size"]),), hidden_size)
    builders = (LayerBuilder(config, index, norm_offset) for index in range(config["num_hidden_layers"]))
    return Architecture(
        embedding=embedding,
        embedding_scale=embedding_scale,
        layers=tuple(map(build_layer, builders)),
        final_norm=_norm(config, FINAL_NORM, hidden_size, norm_offset),
        head=embedding if config.get("tie_word_embeddings") else own_head,
        logit_scale=logit_scale,
        logit_cap=logit_cap,
    )


@dataclass(frozen=True)
class LayerBuilder:
    """Makes the parts of one layer. A module is named twice: as in safetensors, and as in GGUF."""

    config: Config
    index: int
    norm_offset: float

    @property
    def head_size(self) -> int:
        shared_out = self.config["hidden_size"] // self.config["num_attention_heads"]
        return int(self.config.get("head_dim") or shared_out)

    @property
    def layer_type(self) -> str:
        layer_types = self.config.get("layer_types")
        return str(layer_types[self.index]) if layer_types else FULL_ATTENTION

    def module(self, safetensors: str, gguf: str) -> TensorName:
        return TensorName(f"model.layers.{self.index}", f"blk.{self.index}").child(safetensors, gguf)

    def norm(self, safetensors: str, gguf: str, size: int | None = None) -> RmsNorm:
        size = self.config["hidden_size"] if size is None else size
        return _norm(self.config, self.module(safetensors, gguf), size, self.norm_offset)

    def layer(self, mixer: Attention, feed_forward: DenseFeedForward, residual_scale: float = 1) -> Layer:
        """With a norm before each half, and none after."""
        return Layer(
            mixer_norm=self.norm("input_layernorm", "attn_norm"),
            mixer=mixer,
            feed_forward_norm=self.norm("post_attention_layernorm", "ffn_norm"),
            feed_forward=feed_forward,
            residual_scale=residual_scale,
        )

    def window_by_layer_type(self) -> int | None:
        """For a family whose `layer_types` say which layers slide."""
        if self.layer_type == FULL_ATTENTION:
            return None
        if self.layer_type != SLIDING_ATTENTION:
            raise UnsupportedModelError(f"it has {self.layer_type} layers")
        return self.config.get("sliding_window") or 0

    def same_window(self, window: int | None) -> int | None:
        """For a family whose layers are all alike. `layer_types` that say otherwise are another family's."""
        expected = SLIDING_ATTENTION if window else FULL_ATTENTION
        if self.config.get("layer_types") and self.layer_type != expected:
            raise UnsupportedModelError("its config has the field layer_types")
        return window or None

    def rope(self, *, by_layer_type: bool = False, may_be_partial: bool = False) -> Rope:
        parameters: dict[str, Any] = self.config.get("rope_parameters") or {}
        if by_layer_type:
            parameters = parameters.get(self.layer_type, {})
        kind = parameters.get("rope_type", "default")
        rotated_share = parameters.get("partial_rotary_factor") or 1
        if rotated_share != 1 and not may_be_partial:
            raise UnsupportedModelError(f"of its {kind} position encoding")
        return Rope(
            kind=kind,
            size=int(self.head_size * rotated_share),
            max_positions=self.config.get("max_position_embeddings", 0),
            parameters={name: value for name, value in parameters.items() if name != "partial_rotary_factor"},
        )

    def attention(
        self,
        *,
        window: int | None,
        rope: Rope | None,
        qkv_bias: bool = False,
        output_bias: bool = False,
        head_norms: bool = False,
        scale: float | None = None,
        score_cap: float | None = None,
        fused_as: TensorName | None = None,
    ) -> Attention:
        """`fused_as` names the one module that holds query, key and value, if they are stored together."""
        hidden_size = self.config["hidden_size"]
        heads = self.config["num_attention_heads"]
        kv_heads = self.config["num_key_value_heads"]
        head_size = self.head_size
        qkv_rows = {
            self.module("self_attn.q_proj", "attn_q"): heads * head_size,
            self.module("self_attn.k_proj", "attn_k"): kv_heads * head_size,
            self.module("self_attn.v_proj", "attn_v"): kv_heads * head_size,
        }
        output_rows = {self.module("self_attn.o_proj", "attn_output"): hidden_size}
        return Attention(
            heads=heads,
            kv_heads=kv_heads,
            head_size=head_size,
            window=window,
            rope=rope,
            scale=scale or max(1, head_size) ** -0.5,
            score_cap=score_cap,
            qkv=_linear(qkv_rows, hidden_size, qkv_bias, fused_as),
            query_norm=self.norm("self_attn.q_norm", "attn_q_norm", head_size) if head_norms else None,
            key_norm=self.norm("self_attn.k_norm", "attn_k_norm", head_size) if head_norms else None,
            output=_linear(output_rows, heads * head_size, output_bias),
        )

    def feed_forward(
        self, *, bias: bool = False, activation_field: str = "hidden_act", fused_as: TensorName | None = None
    ) -> DenseFeedForward:
        """`fused_as` names the one module that holds gate and up, if they are stored together."""
        hidden_size = self.config["hidden_size"]
        size = self.config["intermediate_size"]
        gate_up_rows = {
            self.module("mlp.gate_proj", "ffn_gate"): size,
            self.module("mlp.up_proj", "ffn_up"): size,
        }
        return DenseFeedForward(
            size=size,
            activation=self.config.get(activation_field, "silu"),
            gate_up=_linear(gate_up_rows, hidden_size, bias, fused_as),
            down=_linear({self.module("mlp.down_proj", "ffn_down"): hidden_size}, size, bias),
        )


def _norm(config: Config, module: TensorName, size: int, offset: float) -> RmsNorm:
    return RmsNorm(Vector((Part(module.weight, size),), offset), config.get("rms_norm_eps", 0))


def _linear(
    rows_of_module: dict[TensorName, int], columns: int, has_bias: bool, fused_as: TensorName | None = None
) -> Linear:
    """Stacks modules that take the same input."""
    weight_parts = []
    bias_parts = []
    first_row = 0
    for module, rows in rows_of_module.items():
        stored_in = fused_as or module
        weight_parts.append(Part(stored_in.weight, rows, first_row))
        bias_parts.append(Part(stored_in.bias, rows, first_row))
        if fused_as:
            first_row += rows
    bias = Vector(tuple(bias_parts)) if has_bias else None
    return Linear(Matrix(tuple(weight_parts), columns), bias)
