"""How each format's weights stand in its panels, and how its inputs and unpacked weights stand in memory."""

from dataclasses import dataclass
from functools import cached_property

from backend.engines.cpu.kernels.formats.blocks.processors import Processor, Products
from backend.engines.cpu.kernels.formats.inputs import FLOAT_BYTES
from backend.engines.cpu.kernels.tile import Builder
from backend.weights.formats import block_int8, mxfp4
from backend.weights.formats.blocks import BLOCK_FORMATS
from backend.weights.formats.blocks.panels import QUAD_COLUMNS, PanelLayout
from backend.weights.panels import LANES

LAYOUTS = {name: format.panel_layout for name, format in BLOCK_FORMATS.items()}
LAYOUTS[mxfp4.MXFP4.name] = mxfp4.PANEL_LAYOUT
LAYOUTS[block_int8.BLOCK_INT8.name] = block_int8.PANEL_LAYOUT

FLOATS_BYTES = LANES * FLOAT_BYTES  # of a float for each row of a panel
# Both in magnitude.
LARGEST_INPUT = 127
LARGEST_SIGNED_CODE = 128


@dataclass(frozen=True, kw_only=True)
class RunLayout:
    """A *run* is the columns whose inputs share a scale. A tile takes one run in each turn of its loop.

    A run of inputs holds their int8 values, their scale, and a number for each group. If the format has
    offsets, that is the sum of the values, as a float. Else it is the int32 at which a sum of products must
    start to cancel the codes' zero.

    A run of unpacked weights holds a byte for each code, in quads, and then its *factors*: 16 float scales
    for each group, and 16 offsets for each.
    """

    columns: int
    group_columns: int
    zero_code: int  # of the codes as a tile gets them
    largest_code: int
    has_offsets: bool
    has_binary_scale: bool  # the inputs' scale is a power of two; see `rounding`

    @property
    def quads(self) -> int:
        return self.columns // QUAD_COLUMNS

    @property
    def groups(self) -> int:
        return self.columns // self.group_columns

    @property
    def factors(self) -> int:
        return self.groups * (1 + self.has_offsets)

    @property
    def codes_bytes(self) -> int:
        return LANES * self.columns

    @property
    def weights_bytes(self) -> int:
        return self.codes_bytes + self.factors * FLOATS_BYTES

    @property
    def input_scale_start(self) -> int:
        return self.columns

    def input_number_start(self, group: int) -> int:
        return self.input_scale_start + (1 + group) * FLOAT_BYTES

    @property
    def input_bytes(self) -> int:
        return self.input_number_start(self.groups)


def run_layout(layout: PanelLayout, processor: Processor) -> RunLayout:
    """The levels become unsigned codes, unless those would be too large for the processor."""
    if layout.codebook:
        zero_code = -min(layout.codebook)
        largest_code = max(layout.codebook) + zero_code
    else:
        zero_code = layout.zero_code
        largest_code = (1 << layout.code_bits) - 1
    if largest_code >= LARGEST_SIGNED_CODE and processor.products is not Products.VNNI:
        zero_code = 0
        largest_code = LARGEST_SIGNED_CODE
    return RunLayout(
        columns=layout.run_columns,
        group_columns=layout.group_columns,
        zero_code=zero_code,
        largest_code=largest_code,
        has_offsets=layout.has_offset,
        # For these formats llama.cpp has one scale for a whole block of inputs, which loses as much.
        has_binary_scale=layout.block_columns > layout.run_columns,
    )


@dataclass(frozen=True)
class Target:
    """Where a kernel's instructions are written, and for which processor and format."""

    builder: Builder
    processor: Processor
    layout: PanelLayout

    @cached_property
    def run(self) -> RunLayout:
        return run_layout(self.layout, self.processor)
