"""The ways to split a model, and the layers and weights that each way gives to each device."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from backend.architectures.architecture import Architecture, Attention, Experts, Layer
from backend.architectures.tensors import Weight


@dataclass(frozen=True, kw_only=True)
class Share(Architecture):
    """A model as one device sees it. All that reads or counts its weights gets only those of that device."""

    held: frozenset[Weight]

    def weights(self) -> Iterator[Weight]:
        return (weight for weight in super().weights() if weight in self.held)


@dataclass(frozen=True)
class Split:
    """The CPU takes the first layers, with the embeddings. So the logits stay on the card, to be sampled."""

    architecture: Architecture
    cpu_layers: int = 0
    cpu_experts_end: int = 0  # the layers before this one have their experts on the CPU

    def first_layers(self) -> Architecture:
        """Those that are whole on the CPU, and have their cache there."""
        return replace(self.architecture, layers=self.architecture.layers[: self.cpu_layers])

    def divided_layers(self) -> list[tuple[Layer, Experts]]:
        """Those that are on the card but for their experts."""
        layers = self.architecture.layers[self.cpu_layers : self.cpu_experts_end]
        return [(layer, layer.feed_forward) for layer in layers if isinstance(layer.feed_forward, Experts)]

    def on_cpu(self) -> Share:
        held = self._embeddings() if self.cpu_layers else set()
        for layer in self.first_layers().layers:
            held.update(layer.weights())
        for layer, experts in self.divided_layers():
            held.update([layer.feed_forward_norm.weight], experts.router.weights())
            held.update(experts.feed_forward.weights())
        return self._share(held)

    def on_card(self) -> Share:
        """Its layers are counted from the first that it has."""
        whole = self.architecture
        layers = tuple(_renumbered(layer, self.cpu_layers) for layer in whole.layers[self.cpu_layers :])
        held: set[Weight] = {whole.final_norm.weight, whole.head}
        held.update(*(layer.weights() for layer in layers))
        for _layer, experts in self.divided_layers():
            held.difference_update(experts.router.linear.weights(), experts.feed_forward.weights())
        if self.cpu_layers:
            return self._share(held, layers=layers, per_layer_embeddings=None)
        return self._share(held | self._embeddings())

    def _embeddings(self) -> set[Weight]:
        per_layer = self.architecture.per_layer_embeddings
        return {self.architecture.embedding, *(per_layer.weights() if per_layer else ())}

    def _share(self, held: set[Weight], **changes: Any) -> Share:
        whole = {field.name: getattr(self.architecture, field.name) for field in fields(Architecture)}
        return Share(**whole | changes, held=frozenset(held))


def splits_of(architecture: Architecture) -> list[Split]:
    """Each leaves the card less than the one before.

    Experts go first: a token reads only a few of them, so they free the most memory for the least time.
    """
    layers = architecture.layers
    with_experts = [index for index, layer in enumerate(layers) if isinstance(layer.feed_forward, Experts)]
    cuts = [cut for cut in range(1, len(layers)) if not _parts_a_shared_cache(layers, cut)]
    return [
        *(Split(architecture, cpu_experts_end=index + 1) for index in with_experts),
        *(Split(architecture, cut, cpu_experts_end=len(layers)) for cut in cuts),
    ]


def _parts_a_shared_cache(layers: tuple[Layer, ...], cut: int) -> bool:
    mixers = [layer.mixer for layer in layers[cut:] if isinstance(layer.mixer, Attention)]
    return any(mixer.cache_of is not None and mixer.cache_of < cut for mixer in mixers)


def _renumbered(layer: Layer, first: int) -> Layer:
    mixer = layer.mixer
    if not isinstance(mixer, Attention) or mixer.cache_of is None:
        return layer
    return replace(layer, mixer=replace(mixer, cache_of=mixer.cache_of - first))
