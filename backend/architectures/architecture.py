"""What a model computes, layer by layer. Every layer has its own sizes and options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from backend.architectures.tensors import Matrix, Shape, Vector, Weight, stored_shapes


class UnsupportedModelError(Exception):
    """The model needs the reference engine. The message completes "because …"."""


@dataclass(frozen=True)
class Linear:
    weight: Matrix
    bias: Vector | None = None

    def weights(self) -> Iterator[Weight]:
        yield self.weight
        if self.bias:
            yield self.bias


@dataclass(frozen=True)
class RmsNorm:
    weight: Vector
    epsilon: float


@dataclass(frozen=True, kw_only=True)
class Rope:
    """Rotary position encoding. Dimension i of a head is paired with dimension i + `size` / 2."""

    kind: str  # transformers' `rope_type`
    size: int  # how many of a head's dimensions are rotated, from the first
    max_positions: int
    parameters: Mapping[str, Any] = field(hash=False)  # `rope_theta`, and what the kind needs to scale it


@dataclass(frozen=True, kw_only=True)
class QueryGrowth:
    """Queries are multiplied by 1 + `rate` * ln(1 + position // `period`), to sharpen far positions."""

    rate: float
    period: int


@dataclass(frozen=True, kw_only=True)
class Attention:
    heads: int
    kv_heads: int  # each serves a group of `heads` / `kv_heads` query heads
    head_size: int
    window: int | None  # how many of the latest positions a token sees, itself included; None for all
    rope: Rope | None
    scale: float  # of the scores
    score_cap: float | None  # scores become cap * tanh(score / cap)
    # Its parts: queries; keys and values, unless `cache_of` is set; gates, if `has_output_gate`.
    qkv: Linear
    query_norm: RmsNorm | None  # over each head, before RoPE
    key_norm: RmsNorm | None
    value_norm: RmsNorm | None = None
    query_growth: QueryGrowth | None = None
    sinks: Vector | None = None  # for each head, one more score in the softmax, whose value is zero
    has_output_gate: bool = False  # each number that the heads give is multiplied by sigmoid(its gate)
    cache_of: int | None = None  # an earlier layer, whose keys and values serve in place of its own
    output: Linear

    def weights(self) -> Iterator[Weight]:
        yield from self.qkv.weights()
        yield from _weights_of(self.query_norm, self.key_norm, self.value_norm)
        yield from _present(self.sinks)
        yield from self.output.weights()


@dataclass(frozen=True, kw_only=True)
class GatedDeltaNet:
    """Linear attention. In place of a cache, each value head has a state S of [key size, value size].

    Queries, keys and values pass through a causal convolution and SiLU. Queries and keys are then scaled to
    a length of 1, and the queries also by `key_size` ** -0.5. For each token:

        S *= exp(-exp(log_decay_rate) * softplus(time step + time_step_bias))
        S += outer(key, (value - key @ S) * sigmoid(strength))
        result = norm(query @ S) * silu(gate)
    """

    key_heads: int  # each serves `value_heads` / `key_heads` neighbouring value heads
    value_heads: int
    key_size: int
    value_size: int
    # Six parts: queries, keys, values, gates, and a strength and a time step for each value head.
    projection: Linear
    taps: tuple[Vector, ...]  # of the convolution, the present token's last; parts: queries, keys, values
    log_decay_rate: Vector
    time_step_bias: Vector
    norm: RmsNorm  # over each value head
    output: Linear
    # If so, value head i is served by key head i % `key_heads` instead. A GGUF file can order the heads so,
    # and that cannot be undone: the columns of `output` follow, and a block of them spans several heads.
    tiles_key_heads: bool = False

    @property
    def key_head_run(self) -> int:
        """Value head i is served by key head i // this % `key_heads`."""
        return 1 if self.tiles_key_heads else self.value_heads // self.key_heads

    def weights(self) -> Iterator[Weight]:
        yield from self.projection.weights()
        yield from self.taps
        yield from (self.log_decay_rate, self.time_step_bias, self.norm.weight)
        yield from self.output.weights()


@dataclass(frozen=True, kw_only=True)
class ShortConvolution:
    """output gate * convolution(input gate * values), causal, and for each channel alone."""

    channels: int
    projection: Linear  # three parts: input gates, output gates and values
    taps: tuple[Vector, ...]  # the present token's last
    bias: Vector | None  # of the convolution
    output: Linear

    def weights(self) -> Iterator[Weight]:
        yield from self.projection.weights()
        yield from self.taps
        yield from _present(self.bias)
        yield from self.output.weights()


Mixer = Attention | GatedDeltaNet | ShortConvolution


@dataclass(frozen=True, kw_only=True)
class Clamping:
    """Gives gate * sigmoid(`slope` * gate) * (up + 1), with gate <= `limit` and |up| <= `limit`."""

    slope: float
    limit: float


@dataclass(frozen=True, kw_only=True)
class DenseFeedForward:
    """down(activation(gate(x)) * up(x))"""

    size: int  # of the gate, and of the up projection
    activation: str  # as transformers names it
    clamping: Clamping | None = None  # takes the place of the activation
    gate_up: Linear  # its parts: gate and up; one more row, if `has_output_gate`
    has_output_gate: bool = False  # what goes into `down` is multiplied by the sigmoid of that one number
    down: Linear

    def weights(self) -> Iterator[Weight]:
        yield from self.gate_up.weights()
        yield from self.down.weights()


@dataclass(frozen=True, kw_only=True)
class Router:
    """Gives each token the experts with the best scores, and their scores as their weights."""

    norm: RmsNorm  # through which it reads the residual stream; mostly the layer's `feed_forward_norm`
    linear: Linear  # a logit for each expert; its matrix `stays_float`
    scoring: Literal["softmax", "sigmoid"]
    selection_bias: Vector | None = None  # added to the scores for the choice, but not for the weights
    normalizes: bool  # the weights of a token's experts are divided by their sum
    scale: float = 1  # of all weights, after that
    expert_scales: Vector | None = None  # of each expert's weight, after that

    def weights(self) -> Iterator[Weight]:
        yield self.norm.weight
        yield from self.linear.weights()
        yield from _present(self.selection_bias, self.expert_scales)


@dataclass(frozen=True, kw_only=True)
class SharedExpert:
    """A dense feed-forward beside the experts, which every token goes through. The two results are added."""

    norm: RmsNorm  # through which it reads the residual stream; mostly the layer's `feed_forward_norm`
    feed_forward: DenseFeedForward
    output_norm: RmsNorm | None = None  # of its own result, before the two are added
    experts_output_norm: RmsNorm | None = None  # of the experts' result, before the two are added

    def weights(self) -> Iterator[Weight]:
        yield self.norm.weight
        yield from self.feed_forward.weights()
        yield from _weights_of(self.output_norm, self.experts_output_norm)


@dataclass(frozen=True, kw_only=True)
class Experts:
    """Many feed-forwards of one shape. A token gets the weighted sum of the few that the router chooses."""

    count: int
    per_token: int
    router: Router
    feed_forward: DenseFeedForward  # its matrices and biases hold all `count` experts
    shared: SharedExpert | None = None

    def weights(self) -> Iterator[Weight]:
        if self.shared:
            yield from self.shared.weights()
        yield from self.router.weights()
        yield from self.feed_forward.weights()


FeedForward = DenseFeedForward | Experts


@dataclass(frozen=True, kw_only=True)
class PerLayerEmbeddings:
    """A second embedding, which gives each layer an input of `size` numbers for each token:

    (norm(projection(first embedding) * projection_scale) + row of table * table_scale) * scale
    """

    size: int
    table: Matrix  # a row holds the layers' inputs side by side
    table_scale: float
    projection: Linear  # one part, with the layers side by side
    projection_scale: float
    norm: RmsNorm  # over each layer's numbers
    scale: float

    def weights(self) -> Iterator[Weight]:
        yield from self.projection.weights()
        yield self.norm.weight
        yield self.table


@dataclass(frozen=True, kw_only=True)
class LayerInput:
    """Adds norm(projection(activation(gate(stream)) * the layer's per-layer embedding)) to the stream."""

    activation: str
    gate: Linear
    projection: Linear
    norm: RmsNorm

    def weights(self) -> Iterator[Weight]:
        yield from self.gate.weights()
        yield from self.projection.weights()
        yield self.norm.weight


@dataclass(frozen=True, kw_only=True)
class Layer:
    """A mixer, which moves information between tokens, and then a feed-forward, which works on each alone.

    Each of the two reads the residual stream through its norm. Its result goes through its output norm, if
    it has one, is multiplied by `residual_scale`, and is added to the stream.
    """

    mixer_norm: RmsNorm
    mixer: Mixer
    mixer_output_norm: RmsNorm | None = None
    feed_forward_norm: RmsNorm
    feed_forward: FeedForward
    feed_forward_output_norm: RmsNorm | None = None
    residual_scale: float = 1
    layer_input: LayerInput | None = None  # comes after the feed-forward
    stream_scale: Vector | None = None  # one number, by which the stream is multiplied at the layer's end

    def weights(self) -> Iterator[Weight]:
        yield self.mixer_norm.weight
        yield from self.mixer.weights()
        yield from _weights_of(self.mixer_output_norm, self.feed_forward_norm)
        yield from self.feed_forward.weights()
        yield from _weights_of(self.feed_forward_output_norm)
        if self.layer_input:
            yield from self.layer_input.weights()
        yield from _present(self.stream_scale)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    embedding: Matrix
    embedding_scale: float = 1
    per_layer_embeddings: PerLayerEmbeddings | None = None
    layers: tuple[Layer, ...]
    final_norm: RmsNorm
    head: Matrix  # the embedding itself, where the two are tied
    logit_scale: float = 1
    logit_cap: float | None = None  # logits become cap * tanh(logit / cap)

    @property
    def vocabulary_size(self) -> int:
        return self.embedding.rows

    @property
    def hidden_size(self) -> int:
        return self.embedding.columns

    @property
    def has_tied_head(self) -> bool:
        return self.head == self.embedding

    @property
    def has_experts(self) -> bool:
        return any(isinstance(layer.feed_forward, Experts) for layer in self.layers)

    def caching_layers(self) -> dict[int, Attention]:
        """The attention layers that keep keys and values of their own, by their index."""
        return {
            index: layer.mixer
            for index, layer in enumerate(self.layers)
            if isinstance(layer.mixer, Attention) and layer.mixer.cache_of is None
        }

    def weights(self) -> Iterator[Weight]:
        """Each weight once, in the order in which a forward pass first reads them."""
        weights: list[Weight] = [self.embedding]
        if self.per_layer_embeddings:
            weights += self.per_layer_embeddings.weights()
        for layer in self.layers:
            weights += layer.weights()
        weights += [self.final_norm.weight, self.head]
        return iter(dict.fromkeys(weights))

    def matrices(self) -> Iterator[Matrix]:
        return (weight for weight in self.weights() if isinstance(weight, Matrix))

    def tensor_shapes(self) -> dict[str, Shape]:
        """The tensors that a safetensors checkpoint of this model holds."""
        return stored_shapes(self.weights())


def _weights_of(*norms: RmsNorm | None) -> Iterator[Vector]:
    return (norm.weight for norm in norms if norm)


def _present(*vectors: Vector | None) -> Iterator[Vector]:
    return (vector for vector in vectors if vector)
