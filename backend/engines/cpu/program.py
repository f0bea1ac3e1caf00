"""The forward pass of a Llama-like model, as the list of stages that the kernels run."""

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.kernels.records import STAGE, Work
from backend.engines.cpu.weights import Layout
from backend.engines.description import Description


def list_stages(model: Description, layout: Layout, base_address: int) -> NDArray[np.void]:
    stages: list[dict[str, int]] = []
    only_scored = False

    def address(name: str) -> int:
        return base_address + layout.places[name].start if name in layout.places else 0

    def add(work: Work, **fields: int) -> None:
        stages.append({"work": work, "only_scored": only_scored, **fields})

    def product(
        prepare: Work, name: str, norm: str = "", second_norm: str = "", is_last: bool = False
    ) -> None:
        """A stage that prepares each token's input, then the product itself."""
        place = layout.places[name]
        bias = address(name.removesuffix(".weight") + ".bias")
        add(prepare, width=place.width, norm=address(norm), second_norm=address(second_norm))
        add(
            Work.MULTIPLY,
            weights=address(name),
            bias=bias,
            panels=place.panels,
            width=place.width,
            is_last=is_last,
        )

    add(Work.EMBED, weights=address("embedding"), width=layout.places["embedding"].width)
    for n, layer in enumerate(model.layers):
        product(Work.ADD_AND_NORMALIZE, f"{n}.qkv.weight", f"{n}.attention_norm", f"{n - 1}.mlp_output_norm")
        norms = {"norm": address(f"{n}.query_norm"), "second_norm": address(f"{n}.key_norm")}
        add(Work.STORE_KEYS_AND_VALUES, layer=n, rope=layer.rope, **norms)
        add(Work.ATTEND, layer=n, window=layer.window)
        # After the last keys and values are stored, a token matters only if its logits are wanted.
        only_scored = n == len(model.layers) - 1
        product(Work.MERGE_ATTENTION, f"{n}.o.weight")
        product(Work.ADD_AND_NORMALIZE, f"{n}.gate_up.weight", f"{n}.mlp_norm", f"{n}.attention_output_norm")
        product(Work.ACTIVATE, f"{n}.down.weight")
    head = "embedding" if model.tied_embeddings else "head"
    product(Work.ADD_AND_NORMALIZE, head, "norm", f"{len(model.layers) - 1}.mlp_output_norm", is_last=True)
    return np.array([tuple(stage.get(name, 0) for name in STAGE.names or ()) for stage in stages], STAGE)
