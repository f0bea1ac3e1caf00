"""What the kernels of a weight format are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numba import types

from backend.engines.cpu.kernels.compiler import c_function
from backend.engines.cpu.kernels.records import FormatRecord

ENTRY_POINT_PREFIX = "formats."

_BYTES = types.CPointer(types.int8)
_FLOATS = types.CPointer(types.float32)
_INT = types.intp


@dataclass(frozen=True, kw_only=True)
class FormatKernels:
    """Three plain functions. `columns` are always the stored ones, with the format's padding.

    `read_row(panel, lane, columns, out)` writes one row as floats, for an embedding.

    `prepare_input(values, columns, prepared)` turns a row of floats, which it leaves unchanged, into what the
    product takes.

    `multiply(weights, panels, columns, inputs, input_stride, rows, out, out_stride, scratch)` multiplies rows
    of prepared inputs by up to `WIDEST_TILE` panels. The strides count bytes and floats. A row's results must
    not depend, even in their last bit, on the other rows.
    """

    name: str  # the format's
    read_row: Callable[..., None]
    prepare_input: Callable[..., None]
    multiply: Callable[..., None]
    input_bytes: Callable[[int], int]  # of a prepared row, for so many columns

    @property
    def entry_point(self) -> str:
        return ENTRY_POINT_PREFIX + self.name

    def addresses(self) -> FormatRecord:
        """The first call reads the functions from the kernel cache, or compiles them."""
        return FormatRecord(*(function.address for function in self._compiled))

    @cached_property
    def _compiled(self) -> list[Any]:
        signatures = {
            self.read_row: types.void(_BYTES, _INT, _INT, _FLOATS),
            self.prepare_input: types.void(_FLOATS, _INT, _BYTES),
            self.multiply: types.void(_BYTES, _INT, _INT, _BYTES, _INT, _INT, _FLOATS, _INT, _BYTES),
        }
        return [
            c_function(self.entry_point, function, signature, keeps_order=True)
            for function, signature in signatures.items()
        ]
