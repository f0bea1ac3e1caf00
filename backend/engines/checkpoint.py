"""Which tensors of a checkpoint make up each weight of a `Description`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import safe_open
from torch import Tensor

from backend.engines.description import Description, UnsupportedModelError
from backend.weights.panels import slab_rows

_EMBEDDING = "model.embed_tokens.weight"
_HEAD = "lm_head.weight"
_FLOATS = ("BF16", "F16", "F32")


@dataclass(frozen=True)
class Part:
    """Some rows of one tensor."""

    tensor: str
    rows: int
    first_row: int = 0


@dataclass(frozen=True)
class Weight:
    """Parts stacked by rows, so that one product serves them all. A vector has no `columns`."""

    parts: tuple[Part, ...]
    columns: int = 0
    offset: float = 0  # added to every number

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)


def list_weights(model: Description) -> dict[str, Weight]:
    """In the order in which a forward pass reads them."""
    weights = {"embedding": Weight((Part(_EMBEDDING, model.vocabulary),), model.hidden)}
    for layer in range(len(model.layers)):
        weights |= {
            f"{layer}.{name}": weight for name, weight in _layer(model, f"model.layers.{layer}").items()
        }
    weights["norm"] = Weight((Part("model.norm.weight", model.hidden),), offset=model.norm_offset)
    if not model.tied_embeddings:
        weights["head"] = Weight((Part(_HEAD, model.vocabulary),), model.hidden)
    return weights


def _layer(model: Description, prefix: str) -> dict[str, Weight]:
    weights: dict[str, Weight] = {}

    def norm(name: str, module: str, size: int = model.hidden) -> None:
        weights[name] = Weight((Part(f"{prefix}.{module}.weight", size),), offset=model.norm_offset)

    def linear(name: str, block: str, rows: dict[str, int], columns: int, has_bias: bool) -> None:
        for kind in ("weight", "bias") if has_bias else ("weight",):
            parts = []
            first = 0
            for module, count in rows.items():
                fused = model.fused_projections and len(rows) > 1
                parts.append(Part(f"{prefix}.{block}.{name if fused else module}_proj.{kind}", count, first))
                first += count if fused else 0
            weights[f"{name}.{kind}"] = Weight(tuple(parts), columns if kind == "weight" else 0)

    queries = model.heads * model.head_size
    keys = model.key_heads * model.head_size
    norm("attention_norm", "input_layernorm")
    linear("qkv", "self_attn", {"q": queries, "k": keys, "v": keys}, model.hidden, model.attention_bias)
    if model.head_norms:
        norm("query_norm", "self_attn.q_norm", model.head_size)
        norm("key_norm", "self_attn.k_norm", model.head_size)
    linear("o", "self_attn", {"o": model.hidden}, queries, model.output_bias)
    if model.output_norms:
        norm("attention_output_norm", "post_attention_layernorm")
        norm("mlp_output_norm", "post_feedforward_layernorm")
    norm("mlp_norm", "pre_feedforward_layernorm" if model.output_norms else "post_attention_layernorm")
    linear("gate_up", "mlp", dict.fromkeys(("gate", "up"), model.intermediate), model.hidden, model.mlp_bias)
    linear("down", "mlp", {"down": model.hidden}, model.intermediate, model.mlp_bias)
    return weights


class Checkpoint:
    def __init__(self, files: list[Any]) -> None:
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def check(self, weights: dict[str, Weight]) -> None:
        """The checkpoint must hold these tensors, as floats of these shapes, and no others that matter."""
        shapes = {
            part.tensor: [part.first_row + part.rows, *([weight.columns] if weight.columns else [])]
            for weight in weights.values()
            for part in weight.parts
        }
        for name in [*shapes, *sorted(self._files.keys() - shapes.keys())]:
            stored = self._files[name].get_slice(name) if name in self._files else None
            is_right = stored and stored.get_shape() == shapes.get(name) and stored.get_dtype() in _FLOATS
            is_spare = name not in shapes and name.endswith((_HEAD, "rotary_emb.inv_freq"))
            if not (is_right or is_spare):
                raise UnsupportedModelError(f"its tensor {name} is not as its config describes")

    def check_tied_head(self) -> None:
        """Some tied models store the tensor twice. Where the two differ, transformers unties them."""
        if _HEAD in self._files:
            head, embedding = (self._files[name].get_tensor(name) for name in (_HEAD, _EMBEDDING))
            if not head.equal(embedding):
                raise UnsupportedModelError(f"its tensor {_HEAD} is not as its config describes")

    def slabs(self, weight: Weight, elements: int) -> Iterator[Tensor]:
        """The weight's rows, about `elements` numbers at a time. Only a part can end in mid-panel."""
        for part in weight.parts:
            tensor = self._files[part.tensor].get_tensor(part.tensor)
            rows = tensor[part.first_row : part.first_row + part.rows]
            yield from rows.split(slab_rows(weight.columns or 1, elements))


@contextmanager
def open_checkpoint(paths: list[Path]) -> Iterator[Checkpoint]:
    if any(path.suffix != ".safetensors" for path in paths):
        raise UnsupportedModelError("its weights are not in safetensors files")
    with ExitStack() as stack:
        # Read, not mapped: mapped pages would count as our memory until the whole file is closed.
        yield Checkpoint([stack.enter_context(safe_open(path, "pt", backend="pread")) for path in paths])
