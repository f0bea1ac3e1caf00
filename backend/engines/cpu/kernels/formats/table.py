"""The formats that the CPU engine can run.

A load never gives it `int8`, but `block_int8`. The kernels of `int8` hardly round their inputs, which lets
the tests compare all the other operations closely.
"""

from backend.engines.cpu.kernels.formats import bfloat16, int8
from backend.engines.cpu.kernels.formats.blocks import block_kernels
from backend.engines.cpu.kernels.formats.blocks.layouts import LAYOUTS

_ALL = [bfloat16.KERNELS, int8.KERNELS, *map(block_kernels, LAYOUTS)]
FORMAT_KERNELS = {kernels.name: kernels for kernels in _ALL}  # by `Format.name`
