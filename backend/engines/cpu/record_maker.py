"""Makes the records that tell the kernels where a weight is, and how to use it."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.architectures.architecture import DenseFeedForward, RmsNorm
from backend.architectures.tensors import Matrix, Vector
from backend.engines.cpu.kernels.formats.table import FORMAT_KERNELS
from backend.engines.cpu.kernels.records import (
    SECTION,
    Activation,
    ActivationRecord,
    Address,
    MatrixRecord,
    NormRecord,
    SectionRecord,
)
from backend.engines.cpu.weights import CpuWeights
from backend.weights.formats.mixed import sections_of
from backend.weights.panels import LANES, whole_panels

ACTIVATIONS = {"silu": Activation.SILU, "gelu_pytorch_tanh": Activation.GELU_TANH}


class RecordMaker:
    def __init__(self, weights: CpuWeights) -> None:
        self._weights = weights
        self._matrices: dict[Matrix, MatrixRecord] = {}
        self._sections: list[NDArray[Any]] = []  # the records of the matrices point at these

    def matrix(self, matrix: Matrix) -> MatrixRecord:
        """The first one in each format reads that format's kernels from the kernel cache."""
        if matrix not in self._matrices:
            self._matrices[matrix] = self._new_matrix(matrix)
        return self._matrices[matrix]

    def _new_matrix(self, matrix: Matrix) -> MatrixRecord:
        sections = []
        panels = 0
        weight_bytes = 0
        input_bytes = 0
        for section in sections_of(matrix, self._weights.layout.formats[matrix]):
            format = section.format
            kernels = FORMAT_KERNELS[format.name]
            own_panels = sum(whole_panels(part.rows) for part in section.matrix.parts) // LANES
            record = SectionRecord(
                format=kernels.addresses(),
                stored_columns=format.stored_columns(matrix.columns),
                first_panel=panels,
                stop_panel=panels + own_panels,
                panel_bytes=LANES * format.panel_row_bytes(matrix.columns),
                weights_start=weight_bytes,
                input_start=input_bytes,
            )
            sections.append(record)
            panels += own_panels
            weight_bytes += own_panels * record.panel_bytes
            input_bytes += kernels.input_bytes(record.stored_columns)

        self._sections.append(np.array(sections, SECTION))
        return MatrixRecord(
            weights=self._weights.address(matrix),
            panels=panels,
            expert_bytes=weight_bytes,
            columns=matrix.columns,
            stored_columns=max(section.stored_columns for section in sections),
            input_bytes=input_bytes,
            sections=self._sections[-1].ctypes.data,
            section_count=len(sections),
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
