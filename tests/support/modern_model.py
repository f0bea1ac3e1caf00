"""A made-up model that uses every operation and option of today's families, in awkward sizes."""

from dataclasses import replace
from itertools import count

from backend.architectures.architecture import (
    Architecture,
    Attention,
    Clamping,
    DenseFeedForward,
    Experts,
    GatedDeltaNet,
    Layer,
    LayerInput,
    Linear,
    PerLayerEmbeddings,
    QueryGrowth,
    RmsNorm,
    Rope,
    Router,
    SharedExpert,
    ShortConvolution,
)
from backend.architectures.tensors import Matrix, Part, TensorName, Vector, ones

HIDDEN = 72
VOCABULARY = 267
WINDOW = 37
_LAYER_INPUT = 20
_GELU = "gelu_pytorch_tanh"


class Maker:
    """Makes parts whose tensors all have names of their own."""

    def __init__(self, hidden=HIDDEN):
        self.hidden = hidden
        self._numbers = count()

    def parts(self, *sizes, suffix="weight"):
        names = [f"{next(self._numbers)}.{suffix}" for _ in sizes]
        return tuple(Part(TensorName(name, name), size) for name, size in zip(names, sizes, strict=True))

    def vector(self, *sizes, **options):
        return Vector(self.parts(*sizes), **options)

    def norm(self, size=None):
        return RmsNorm(Vector(self.parts(size or self.hidden, suffix="norm.weight")), 1e-5)

    def linear(self, sizes, columns=None, bias=False, experts=None, stays_float=False):
        matrix = Matrix(self.parts(*sizes), columns or self.hidden, experts, stays_float)
        return Linear(matrix, self.vector(*sizes, experts=experts) if bias else None)

    def attention(self, heads=6, kv_heads=2, head_size=20, cache_of=None, has_output_gate=False, **options):
        sizes = [heads * head_size]
        if cache_of is None:
            sizes += [kv_heads * head_size] * 2
        if has_output_gate:
            sizes.append(heads * head_size)
        usual = {
            "window": None,
            "rope": Rope(kind="default", size=8, max_positions=512, parameters={"rope_theta": 500.0}),
            "scale": head_size**-0.5,
            "score_cap": None,
            "query_norm": self.norm(head_size),
            "key_norm": self.norm(head_size) if cache_of is None else None,
        }
        return Attention(
            heads=heads,
            kv_heads=kv_heads,
            head_size=head_size,
            cache_of=cache_of,
            has_output_gate=has_output_gate,
            qkv=self.linear(sizes),
            output=self.linear([self.hidden], heads * head_size),
            **usual | options,
        )

    def delta_net(
        self, key_heads=2, value_heads=6, key_size=20, value_size=12, taps=4, tiles_key_heads=False
    ):
        qkv = [key_heads * key_size, key_heads * key_size, value_heads * value_size]
        return GatedDeltaNet(
            key_heads=key_heads,
            value_heads=value_heads,
            key_size=key_size,
            value_size=value_size,
            projection=self.linear([*qkv, value_heads * value_size, value_heads, value_heads]),
            taps=tuple(self.vector(*qkv, scale=5) for _ in range(taps)),
            log_decay_rate=self.vector(value_heads, offset=-0.3, scale=10),  # some heads remember for long
            time_step_bias=self.vector(value_heads, scale=10),
            norm=self.norm(value_size),
            output=self.linear([self.hidden], value_heads * value_size),
            tiles_key_heads=tiles_key_heads,
        )

    def convolution(self, channels=None, taps=3, bias=True):
        channels = channels or self.hidden
        return ShortConvolution(
            channels=channels,
            projection=self.linear([channels] * 3, bias=bias),
            taps=tuple(self.vector(channels, scale=5) for _ in range(taps)),
            bias=self.vector(channels) if bias else None,
            output=self.linear([self.hidden], channels, bias),
        )

    def dense(self, size=104, activation="silu", bias=False, experts=None, has_output_gate=False, **options):
        sizes = [size, size, 1] if has_output_gate else [size, size]
        return DenseFeedForward(
            size=size,
            activation=activation,
            gate_up=self.linear(sizes, bias=bias, experts=experts),
            has_output_gate=has_output_gate,
            down=self.linear([self.hidden], size, bias, experts),
            **options,
        )

    def router(self, experts, bias=False, **options):
        usual = {"norm": self.norm(), "scoring": "softmax", "normalizes": True}
        return Router(linear=self.linear([experts], bias=bias, stays_float=True), **usual | options)

    def experts(self, total, per_token, size=40, router=None, shared=None, **options):
        return Experts(
            count=total,
            per_token=per_token,
            router=router or self.router(total),
            feed_forward=self.dense(size, experts=total, **options),
            shared=shared,
        )

    def layer(self, mixer, feed_forward, **options):
        return Layer(
            mixer_norm=self.norm(),
            mixer=mixer,
            feed_forward_norm=self.norm(),
            feed_forward=feed_forward,
            **options,
        )

    def model(self, layers, vocabulary=VOCABULARY, **options):
        return Architecture(
            embedding=self.linear([vocabulary]).weight,
            layers=tuple(layers),
            final_norm=self.norm(),
            head=self.linear([vocabulary]).weight,
            **options,
        )


def modern_architecture(every_expert=False):
    """With `every_expert`, each token goes through all experts, so that rounding cannot change a choice."""
    make = Maker()

    def experts(total, per_token, **options):
        return make.experts(total, total if every_expert else per_token, **options)

    gated_shared = SharedExpert(norm=make.norm(), feed_forward=make.dense(56, has_output_gate=True))
    normalized_shared = SharedExpert(
        norm=make.norm(),
        feed_forward=make.dense(activation=_GELU),
        output_norm=make.norm(),
        experts_output_norm=make.norm(),
    )
    biased_router = make.router(5, scoring="sigmoid", selection_bias=make.vector(5), scale=1.5)
    scaled_router = make.router(3, normalizes=False, expert_scales=make.vector(3, offset=1))
    clamped = {
        "router": make.router(6, bias=True),
        "bias": True,
        "clamping": Clamping(slope=1.702, limit=0.7),
    }
    layers = [
        make.layer(make.delta_net(), experts(7, 3, shared=gated_shared)),
        make.layer(make.attention(window=WINDOW, sinks=make.vector(6, scale=20)), experts(6, 2, **clamped)),
        make.layer(make.convolution(), experts(5, 2, router=biased_router), residual_scale=0.5),
        make.layer(
            make.attention(
                has_output_gate=True,
                value_norm=RmsNorm(ones(20), 1e-5),
                query_growth=QueryGrowth(rate=0.3, period=50),
            ),
            experts(3, 1, size=70, router=scaled_router, shared=normalized_shared, activation=_GELU),
            feed_forward_output_norm=make.norm(),
            stream_scale=make.vector(1, offset=0.8),
        ),
        make.layer(make.attention(window=WINDOW, cache_of=1), experts(4, 2)),
        make.layer(make.attention(cache_of=3), make.dense(), stream_scale=make.vector(1, offset=0.6)),
    ]
    for index in (0, 5):
        gate = make.linear([_LAYER_INPUT])
        projection = make.linear([HIDDEN], _LAYER_INPUT)
        layer_input = LayerInput(activation=_GELU, gate=gate, projection=projection, norm=make.norm())
        layers[index] = replace(layers[index], layer_input=layer_input)

    width = len(layers) * _LAYER_INPUT
    embeddings = PerLayerEmbeddings(
        size=_LAYER_INPUT,
        table=make.linear([VOCABULARY], width).weight,
        table_scale=_LAYER_INPUT**0.5,
        projection=make.linear([width]),
        projection_scale=HIDDEN**-0.5,
        norm=make.norm(_LAYER_INPUT),
        scale=0.5**0.5,
    )
    return make.model(layers, embedding_scale=3.0, per_layer_embeddings=embeddings)
