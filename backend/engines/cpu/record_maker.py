"""Makes the records that tell the kernels where a weight is, and how to use it."""

from itertools import accumulate

from backend.architectures.architecture import DenseFeedForward, RmsNorm
from backend.architectures.tensors import Matrix, Vector
from backend.engines.cpu.kernels.formats.dispatch import FORMAT_CODES
from backend.engines.cpu.kernels.records import (
    Activation,
    ActivationRecord,
    Address,
    MatrixRecord,
    NormRecord,
)
from backend.engines.cpu.weights import CpuWeights
from backend.weights.memory import stored_rows
from backend.weights.panels import LANES, whole_panels

ACTIVATIONS = {"silu": Activation.SILU, "gelu_pytorch_tanh": Activation.GELU_TANH}


class RecordMaker:
    def __init__(self, weights: CpuWeights) -> None:
        self._weights = weights

    def matrix(self, matrix: Matrix) -> MatrixRecord:
        format = self._weights.layout.formats[matrix]
        return MatrixRecord(
            format=FORMAT_CODES[format.name],
            weights=self._weights.address(matrix),
            panels=stored_rows(matrix, in_panels=True) // LANES,
            columns=matrix.columns,
            stored_columns=format.stored_columns(matrix.columns),
        )

    def norm(self, norm: RmsNorm | None) -> NormRecord:
        return NormRecord(self._weights.address(norm.weight), norm.epsilon) if norm else NormRecord()

    def vector(self, vector: Vector | None) -> Address:
        return self._weights.address(vector) if vector else 0

    @staticmethod
    def activation(feed_forward: DenseFeedForward) -> ActivationRecord:
        if clamping := feed_forward.clamping:
            return ActivationRecord(Activation.CLAMPED, clamping.slope, clamping.limit)
        return ActivationRecord(ACTIVATIONS[feed_forward.activation])


def part_starts(weight: Matrix | Vector) -> list[int]:
    """Where each part starts, in a vector or in the result of a product. Parts are padded to whole panels."""
    padded_rows = [whole_panels(part.rows) for part in weight.parts]
    return list(accumulate(padded_rows[:-1], initial=0))
