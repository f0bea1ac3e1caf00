"""What a model computes, layer by layer. Every layer has its own sizes and options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from backend.architectures.tensors import Matrix, Shape, Vector, Weight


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
class Attention:
    heads: int
    kv_heads: int  # each serves a group of `heads` / `kv_heads` query heads
    head_size: int
    window: int | None  # how many of the latest positions a token sees, itself included; None for all
    rope: Rope | None
    scale: float  # of the scores
    score_cap: float | None  # scores become cap * tanh(score / cap)
    qkv: Linear  # three parts: queries, keys and values
    query_norm: RmsNorm | None  # over each head, before RoPE
    key_norm: RmsNorm | None
    output: Linear

    def weights(self) -> Iterator[Weight]:
        yield from self.qkv.weights()
        yield from _weights_of(self.query_norm, self.key_norm)
        yield from self.output.weights()


@dataclass(frozen=True, kw_only=True)
class DenseFeedForward:
    """down(activation(gate(x)) * up(x))"""

    size: int  # of the gate, and of the up projection
    activation: str  # as transformers names it
    gate_up: Linear  # two parts: gate and up
    down: Linear

    def weights(self) -> Iterator[Weight]:
        yield from self.gate_up.weights()
        yield from self.down.weights()


@dataclass(frozen=True, kw_only=True)
class Layer:
    """A mixer, which moves information between tokens, and then a feed-forward, which works on each alone.

    Each of the two reads the residual stream through its norm. Its result goes through its output norm, if
    it has one, is multiplied by `residual_scale`, and is added to the stream.
    """

    mixer_norm: RmsNorm
    mixer: Attention
    mixer_output_norm: RmsNorm | None = None
    feed_forward_norm: RmsNorm
    feed_forward: DenseFeedForward
    feed_forward_output_norm: RmsNorm | None = None
    residual_scale: float = 1

    def weights(self) -> Iterator[Weight]:
        yield self.mixer_norm.weight
        yield from self.mixer.weights()
        yield from _weights_of(self.mixer_output_norm, self.feed_forward_norm)
        yield from self.feed_forward.weights()
        yield from _weights_of(self.feed_forward_output_norm)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    embedding: Matrix
    embedding_scale: float = 1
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

    def weights(self) -> Iterator[Weight]:
        """Each weight once, in the order in which a forward pass reads them."""
        yield self.embedding
        for layer in self.layers:
            yield from layer.weights()
        yield self.final_norm.weight
        if not self.has_tied_head:
            yield self.head

    def matrices(self) -> Iterator[Matrix]:
        return (weight for weight in self.weights() if isinstance(weight, Matrix))

    def tensor_shapes(self) -> dict[str, Shape]:
        """The tensors that a safetensors checkpoint of this model holds."""
        shapes = {}
        for weight in self.weights():
            columns = (weight.columns,) if isinstance(weight, Matrix) else ()
            for part in weight.parts:
                # Where parts share a tensor, the last one ends where the tensor does.
                shapes[part.tensor.safetensors] = (part.first_row + part.rows, *columns)
        return shapes


def _weights_of(*norms: RmsNorm | None) -> Iterator[Vector]:
    return (norm.weight for norm in norms if norm)
