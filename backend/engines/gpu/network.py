"""The forward pass of a Llama-like model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from backend.engines.gpu.operations import Operations
from backend.engines.gpu.weights import Weights
from backend.weights.formats.int8 import rotate


class Network:
    def __init__(self, weights: Weights, operations: Operations) -> None:
        self.operations = operations
        self.model = operations.model
        self.device = weights.vectors["norm"].device
        self._weights = weights
        self._frequencies = [torch.tensor(rope.frequencies).to(self.device) for rope in self.model.ropes]

    def forward(self, tokens: Tensor, positions: Tensor, caches: Sequence[Tensor]) -> Tensor:
        """The float32 logits after the last token."""
        model = self.model
        run = self.operations
        vector = self._weights.vectors.get
        stream = self._embed(tokens)
        turns = self._turns(positions)
        update = update_norm = None
        for n, (layer, cache) in enumerate(zip(model.layers, caches, strict=True)):
            projected = self._project(stream, update, update_norm, f"{n}.attention_norm", f"{n}.qkv")
            head_norms = vector(f"{n}.query_norm"), vector(f"{n}.key_norm")
            queries = run.store(projected, positions, turns.get(layer.rope), head_norms, cache)
            update = self._multiply(run.attend(queries, positions, cache, layer.window), f"{n}.o")
            update_norm = vector(f"{n}.attention_output_norm")
            gate_and_up = self._project(stream, update, update_norm, f"{n}.mlp_norm", f"{n}.gate_up")
            update = self._multiply(run.activate(gate_and_up), f"{n}.down")
            update_norm = vector(f"{n}.mlp_output_norm")
        assert update is not None
        last = run.add_and_normalize(stream[-1:], update[-1:], update_norm, self._weights.vectors["norm"])
        head = self._weights.matrices["embedding" if model.tied_embeddings else "head"]
        logits = run.multiply(last, head, None)[0].float() * model.logit_scale
        return (logits / model.logit_cap).tanh() * model.logit_cap if model.logit_cap else logits

    def _embed(self, tokens: Tensor) -> Tensor:
        table = self._weights.matrices["embedding"]
        rows = table.values[tokens].float()
        if table.scales is not None:
            rows = rotate(rows * table.scales[tokens, None])[:, : self.model.hidden]
        return rows.contiguous() * self.model.embedding_scale

    def _turns(self, positions: Tensor) -> dict[int, Tensor]:
        angles = (positions[:, None] * frequencies for frequencies in self._frequencies)
        return {
            index: torch.cat([angle.cos(), angle.sin()], 1) * self.model.ropes[index].scale
            for index, angle in enumerate(angles)
        }

    def _project(
        self, stream: Tensor, update: Tensor | None, update_norm: Tensor | None, norm: str, layer: str
    ) -> Tensor:
        inputs = self.operations.add_and_normalize(stream, update, update_norm, self._weights.vectors[norm])
        return self._multiply(inputs, layer)

    def _multiply(self, inputs: Tensor, layer: str) -> Tensor:
        matrix = self._weights.matrices[f"{layer}.weight"]
        bias = self._weights.vectors.get(f"{layer}.bias")
        return self.operations.multiply(inputs, matrix, bias)
