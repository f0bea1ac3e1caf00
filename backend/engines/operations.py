"""The operations of which a forward pass is made. `lowering` lists them, and an engine carries them out.

Two values pass from one operation to the next, each with a row for every token: the *residual stream*, and
the *result* of the operation before. A few operations leave a further value for a later one, and say so.

An operation whose result goes into a product names that matrix in `feeds`. A weight format can want its
inputs rotated or quantised, and an engine does that in the same kernel, while it has the row at hand.
"""

from dataclasses import dataclass

from backend.architectures.architecture import (
    Attention,
    DenseFeedForward,
    Experts,
    GatedDeltaNet,
    Linear,
    PerLayerEmbeddings,
    RmsNorm,
    SharedExpert,
    ShortConvolution,
)
from backend.architectures.tensors import Matrix, Vector


@dataclass(frozen=True)
class Embed:
    """Starts the residual stream with each token's row of `table`, times `scale`.

    A picture's tokens bring embeddings of their own, which are not scaled.
    """

    table: Matrix
    scale: float


@dataclass(frozen=True)
class ResidualUpdate:
    """How a result is added to the residual stream: through `norm` if there is one, and times `scale`."""

    norm: RmsNorm | None
    scale: float
    stream_scale: Vector | None = None  # one number, by which the whole stream is multiplied afterwards
    # At a layer's end, how many layers are done. A picture's embeddings of that depth are added too, if any.
    picture_depth: int = 0


@dataclass(frozen=True)
class AddAndNormalize:
    """Adds the result to the residual stream, and gives the stream, through `norm` if there is one."""

    update: ResidualUpdate | None  # None where there is nothing to add, as in the first layer
    norm: RmsNorm | None
    feeds: Matrix


@dataclass(frozen=True)
class Multiply:
    linear: Linear


@dataclass(frozen=True)
class StoreKeysAndValues:
    """Splits the result into queries, keys and values, and applies the head norms and RoPE.

    The keys and values go into the cache, and the queries are the result. A layer that uses another's cache
    has only queries. Output gates are left for `Attend`.
    """

    attention: Attention
    cache_layer: int


@dataclass(frozen=True)
class KeepScoredTokens:
    """From here on, only the last tokens of the step matter: those whose logits were asked for."""


@dataclass(frozen=True)
class Attend:
    """Each query gives a weighted sum of the cached values. The heads' sums stand side by side."""

    attention: Attention
    cache_layer: int
    feeds: Matrix


@dataclass(frozen=True)
class ApplyDeltaRule:
    """All of a `GatedDeltaNet` between its two products. It advances the layer's state by the tokens."""

    delta_net: GatedDeltaNet
    cache_layer: int
    feeds: Matrix


@dataclass(frozen=True)
class Convolve:
    """All of a `ShortConvolution` between its two products. Its state is the convolution's last inputs."""

    convolution: ShortConvolution
    cache_layer: int
    feeds: Matrix


@dataclass(frozen=True)
class Activate:
    """Splits the result into gate and up, and gives activation(gate) * up."""

    feed_forward: DenseFeedForward
    feeds: Matrix


@dataclass(frozen=True)
class MixExperts:
    """Routes each token by the residual stream, and gives the weighted sum of its experts' outputs.

    The experts' input is the result. The router works in float32.
    """

    experts: Experts


@dataclass(frozen=True)
class SetAside:
    """Leaves the result for `AddSharedExpert`."""


@dataclass(frozen=True)
class AddSharedExpert:
    """Gives what was set aside plus the result, each through its norm if it has one."""

    shared: SharedExpert


@dataclass(frozen=True)
class EmbedPerLayer:
    """Leaves every layer's input for `GateLayerInput`. The result is the embeddings' projection."""

    embeddings: PerLayerEmbeddings


@dataclass(frozen=True)
class GateLayerInput:
    """Gives activation(result) * the input that `EmbedPerLayer` left for this layer."""

    layer: int
    activation: str
    feeds: Matrix


@dataclass(frozen=True)
class ComputeLogits:
    """The product with `head` in float32, times `scale`, and then cap * tanh(logit / cap)."""

    head: Matrix
    scale: float
    cap: float | None


Operation = (
    Embed
    | AddAndNormalize
    | Multiply
    | StoreKeysAndValues
    | KeepScoredTokens
    | Attend
    | ApplyDeltaRule
    | Convolve
    | Activate
    | MixExperts
    | SetAside
    | AddSharedExpert
    | EmbedPerLayer
    | GateLayerInput
    | ComputeLogits
)
