"""The first Gemma: Llama with GELU, a scaled embedding, and norms that multiply by 1 + weight."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention

TENSOR_FIELDS: dict[str, object] = {"tie_word_embeddings": True, "head_dim": 256, "attention_bias": False}


def _build(config: Config) -> Architecture:
    return decoder(config, _layer, norm_offset=1, embedding_scale=config["hidden_size"] ** 0.5)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.same_window(None),
        rope=build.rope(),
        qkv_bias=build.config["attention_bias"],
        output_bias=build.config["attention_bias"],
    )
    return build.layer(attention, build.feed_forward())


FAMILY = Family(
    model_type="gemma",
    build=_build,
    tensor_fields=TENSOR_FIELDS,
    gguf=GgufConvention(names=("gemma",)),
    overflows_float16=True,
)
