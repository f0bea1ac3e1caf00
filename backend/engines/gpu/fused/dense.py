"""The operations that take each token alone, and what all launches have in common. Each is one launch."""

from functools import cached_property
from typing import Any

import torch
import triton
from torch import Tensor
from triton import cdiv, next_power_of_2

from backend.architectures.architecture import RmsNorm
from backend.architectures.tensors import Matrix, Vector
from backend.engines.gpu.kernels import rows as kernels
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    AddSharedExpert,
    Embed,
    EmbedPerLayer,
    GateLayerInput,
)
from backend.engines.twin.operations import TorchOperations
from backend.weights.formats.int8 import INT8

FEW_TOKENS = 8  # more are worth the set-up that tensor cores need
COLUMNS_PER_WARP = 256  # eight for each thread
ROW_BLOCK = 1024  # the columns for one program, in a kernel that need not see the whole row
SMALLEST_DOT_SIZE = 16  # of each side of a tile that `tl.dot` takes
_MOST_WARPS = 16
_AMPERE = 80


class FusedDense(TorchOperations):
    @cached_property
    def _has_tensor_cores(self) -> bool:
        """Triton does not use those of older cards. Its `dot` then needs far more registers for a tile."""
        if triton.knobs.runtime.interpret:
            return True
        return bool(triton.runtime.driver.active.get_current_target().arch >= _AMPERE)

    def add_and_normalize(self, operation: AddAndNormalize, residual: Tensor, result: Tensor) -> Tensor:
        out = self._empty_inputs(operation.feeds, len(residual))
        self._add_and_normalize_into(out, operation, residual, result)
        return out

    def activate(self, operation: Activate, gate_up: Tensor) -> Tensor:
        feed_forward = operation.feed_forward
        clamping = feed_forward.clamping
        token_count = len(gate_up)
        out = self._empty_inputs(operation.feeds, token_count)
        kernels.activate[token_count, cdiv(out.shape[1], ROW_BLOCK)](
            gate_up=gate_up,
            ACTIVATION=feed_forward.activation,
            CLAMPING_SLOPE=float(clamping.slope) if clamping else None,
            CLAMPING_LIMIT=float(clamping.limit) if clamping else None,
            OUTPUT_GATES=int(feed_forward.has_output_gate),
            WIDTH=feed_forward.size,
            BLOCK=ROW_BLOCK,
            **self._output_arguments(out, operation.feeds),
        )
        return out

    def add_shared_expert(self, operation: AddSharedExpert, set_aside: Tensor, mixed: Tensor) -> Tensor:
        token_count, width = mixed.shape
        shared_norm, shared_epsilon = self._norm_arguments(operation.shared.output_norm)
        routed_norm, routed_epsilon = self._norm_arguments(operation.shared.experts_output_norm)
        out = torch.empty_like(mixed)
        kernels.add_shared_expert[(token_count,)](
            shared=set_aside,
            shared_norm=shared_norm,
            shared_epsilon=shared_epsilon,
            routed=mixed,
            routed_norm=routed_norm,
            routed_epsilon=routed_epsilon,
            out=out,
            WIDTH=width,
            **whole_row(width),
        )
        return out

    def embed_per_layer(self, operation: EmbedPerLayer, tokens: Tensor, projected: Tensor) -> Tensor:
        embeddings = operation.embeddings
        embedded = self.embed(Embed(embeddings.table, embeddings.table_scale), tokens)
        norm, epsilon = self._norm_arguments(embeddings.norm)
        out = torch.empty_like(embedded).view(len(tokens), -1, embeddings.size)
        kernels.embed_per_layer[(out.numel() // embeddings.size,)](
            projected=projected,
            projection_scale=float(embeddings.projection_scale),
            norm=norm,
            epsilon=epsilon,
            embedded=embedded,
            scale=float(embeddings.scale),
            out=out,
            WIDTH=embeddings.size,
            **whole_row(embeddings.size),
        )
        return out

    def gate_layer_input(self, operation: GateLayerInput, gates: Tensor, layer_inputs: Tensor) -> Tensor:
        token_count, layer_count, width = layer_inputs.shape
        out = self._empty_inputs(operation.feeds, token_count)
        kernels.gate_layer_input[(token_count,)](
            gates=gates,
            layer_inputs=layer_inputs,
            layer=operation.layer,
            ACTIVATION=operation.activation,
            LAYERS=layer_count,
            WIDTH=width,
            **self._output_arguments(out, operation.feeds),
            **whole_row(out.shape[1]),
        )
        return out

    def _add_and_normalize_into(
        self, out: Tensor, operation: AddAndNormalize, residual: Tensor, result: Tensor | None
    ) -> None:
        token_count, width = residual.shape
        update = operation.update
        update_norm, update_epsilon = self._norm_arguments(update.norm if update else None)
        norm, epsilon = self._norm_arguments(operation.norm)
        kernels.add_and_normalize[(token_count,)](
            residual=residual,
            update=result if update else None,
            update_norm=update_norm,
            update_epsilon=update_epsilon,
            update_scale=float(update.scale) if update else 0.0,
            stream_scale=self._vector(update.stream_scale if update else None),
            norm=norm,
            epsilon=epsilon,
            WIDTH=width,
            **self._output_arguments(out, operation.feeds),
            **whole_row(out.shape[1]),
        )

    def _vector(self, vector: Vector | None) -> Tensor | None:
        return self.weights.vectors[vector] if vector else None

    def _norm_arguments(self, norm: RmsNorm | None) -> tuple[Tensor | None, float]:
        """The norm's weights and its epsilon."""
        if norm is None:
            return None, 0.0
        return self.weights.vectors[norm.weight], float(norm.epsilon)

    def _empty_inputs(self, matrix: Matrix, token_count: int) -> Tensor:
        """Room for the prepared inputs of a product with `matrix`."""
        width = self.weights.formats[matrix].stored_columns(matrix.columns)
        return torch.empty(token_count, width, dtype=self.dtype, device=self.weights.device)

    def _output_arguments(self, out: Tensor, feeds: Matrix) -> dict[str, Any]:
        """For a kernel that ends with `store_prepared`."""
        rotates = self.weights.formats[feeds] == INT8
        return {"out": out, "OUT_WIDTH": out.shape[1], "ROTATE": rotates}


def whole_row(width: int) -> dict[str, int]:
    """The options for a kernel in which one program holds a whole row."""
    block = next_power_of_2(width)
    return {"BLOCK": block, "num_warps": min(_MOST_WARPS, cdiv(block, COLUMNS_PER_WARP))}
