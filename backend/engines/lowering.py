"""The forward pass, written once: from an architecture to the list of its operations."""

from dataclasses import replace

from backend.architectures.architecture import (
    Architecture,
    Attention,
    DenseFeedForward,
    Experts,
    GatedDeltaNet,
    Layer,
    LayerInput,
    PerLayerEmbeddings,
    RmsNorm,
)
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    AddSharedExpert,
    ApplyDeltaRule,
    Attend,
    ComputeLogits,
    Convolve,
    Embed,
    EmbedPerLayer,
    GateLayerInput,
    KeepScoredTokens,
    MixExperts,
    Multiply,
    Operation,
    ResidualUpdate,
    SetAside,
    StoreKeysAndValues,
)


def lower(architecture: Architecture) -> list[Operation]:
    operations: list[Operation] = [Embed(architecture.embedding, architecture.embedding_scale)]
    if architecture.per_layer_embeddings:
        operations += _per_layer_embeddings(architecture.per_layer_embeddings)

    update = None  # each part of a layer leaves its result for the next one to add
    for index, layer in enumerate(architecture.layers):
        operations += _mixer(layer, index, update)
        update = ResidualUpdate(layer.mixer_output_norm, layer.residual_scale)

        operations += _feed_forward(layer, update)
        update = ResidualUpdate(layer.feed_forward_output_norm, layer.residual_scale)

        if layer.layer_input:
            operations += _layer_input(layer.layer_input, index, update)
            update = ResidualUpdate(layer.layer_input.norm, scale=1)
        update = replace(update, stream_scale=layer.stream_scale, picture_depth=index + 1)

    operations.append(AddAndNormalize(update, architecture.final_norm, feeds=architecture.head))
    operations.append(ComputeLogits(architecture.head, architecture.logit_scale, architecture.logit_cap))

    # After this one, every token has left in the cache all that later tokens will need of it.
    last_writer = max(place for place, operation in enumerate(operations) if _writes_cache(operation))
    operations.insert(last_writer + 1, KeepScoredTokens())
    return operations


def _writes_cache(operation: Operation) -> bool:
    if isinstance(operation, StoreKeysAndValues):
        return operation.attention.cache_of is None
    return isinstance(operation, ApplyDeltaRule | Convolve)


def _per_layer_embeddings(embeddings: PerLayerEmbeddings) -> list[Operation]:
    return [
        AddAndNormalize(update=None, norm=None, feeds=embeddings.projection.weight),
        Multiply(embeddings.projection),
        EmbedPerLayer(embeddings),
    ]


def _mixer(layer: Layer, index: int, update: ResidualUpdate | None) -> list[Operation]:
    mixer = layer.mixer
    feeds = mixer.output.weight
    mixing: list[Operation]
    if isinstance(mixer, Attention):
        projection = mixer.qkv
        cache_layer = index if mixer.cache_of is None else mixer.cache_of
        mixing = [StoreKeysAndValues(mixer, cache_layer), Attend(mixer, cache_layer, feeds)]
    elif isinstance(mixer, GatedDeltaNet):
        projection = mixer.projection
        mixing = [ApplyDeltaRule(mixer, index, feeds)]
    else:
        projection = mixer.projection
        mixing = [Convolve(mixer, index, feeds)]
    return [
        AddAndNormalize(update, layer.mixer_norm, feeds=projection.weight),
        Multiply(projection),
        *mixing,
        Multiply(mixer.output),
    ]


def _feed_forward(layer: Layer, update: ResidualUpdate) -> list[Operation]:
    feed_forward = layer.feed_forward
    if isinstance(feed_forward, DenseFeedForward):
        return _dense(feed_forward, layer.feed_forward_norm, update)

    shared = feed_forward.shared
    if shared is None:
        return _experts(feed_forward, layer.feed_forward_norm, update)
    return [
        *_dense(shared.feed_forward, shared.norm, update),
        SetAside(),
        *_experts(feed_forward, layer.feed_forward_norm, update=None),
        AddSharedExpert(shared),
    ]


def _dense(feed_forward: DenseFeedForward, norm: RmsNorm, update: ResidualUpdate) -> list[Operation]:
    return [
        AddAndNormalize(update, norm, feeds=feed_forward.gate_up.weight),
        Multiply(feed_forward.gate_up),
        Activate(feed_forward, feeds=feed_forward.down.weight),
        Multiply(feed_forward.down),
    ]


def _experts(experts: Experts, norm: RmsNorm, update: ResidualUpdate | None) -> list[Operation]:
    return [AddAndNormalize(update, norm, feeds=experts.feed_forward.gate_up.weight), MixExperts(experts)]


def _layer_input(layer_input: LayerInput, index: int, update: ResidualUpdate) -> list[Operation]:
    return [
        AddAndNormalize(update, norm=None, feeds=layer_input.gate.weight),
        Multiply(layer_input.gate),
        GateLayerInput(index, layer_input.activation, feeds=layer_input.projection.weight),
        Multiply(layer_input.projection),
    ]
