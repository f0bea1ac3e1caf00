"""The working memory of a forward pass, allocated once, with room for the largest stage of each kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from backend.engines.cpu.kernels.attention.attend import partial_sums_size, wanted_tasks
from backend.engines.cpu.kernels.attention.batch import attention_scratch_size
from backend.engines.cpu.kernels.formats.dispatch import PRODUCT_SCRATCH_BYTES
from backend.engines.cpu.kernels.formats.inputs import FLOAT_BYTES
from backend.engines.cpu.kernels.records import Address, AttentionRecord, Buffers, Stage, Work
from backend.engines.cpu.plan import Plan
from backend.weights.panels import LANES, whole_panels

CACHE_LINE = 64  # bytes
# At least a cache line is added to each row. Without it, rows whose length is a power of two would all
# compete for one set of the processor's cache.
_RESULT_ROW_GAP = CACHE_LINE // FLOAT_BYTES
MOST_JOINING_TOKENS = 16  # of each sequence in a step but the first


def aligned_zeros(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype)


class Workspace:
    """Keeps alive the arrays that `buffers` points at."""

    def __init__(
        self, stages: Sequence[Stage], plans: Sequence[Plan], most_tokens: int, threads: int
    ) -> None:
        self._arrays: dict[Address, NDArray[np.float32]] = {}
        self._most_tokens = most_tokens
        products = [stage for stage in stages if stage.work == Work.MULTIPLY]
        attentions = [stage.attention for stage in stages if stage.work == Work.ATTEND]
        self._attentions = attentions
        self._threads = threads
        self._of_joiners: list[Buffers] = []  # made when a step first has so many sequences
        hidden_size = max(stage.matrix.columns for stage in stages if stage.work == Work.ADD_AND_NORMALIZE)
        widest_input = whole_panels(max(stage.matrix.stored_columns for stage in stages))
        result_widths = [stage.matrix.panels * LANES for stage in products if not stage.writes_logits]
        widest_result = max([whole_panels(hidden_size), *result_widths])
        largest_head = max((attention.head_size for attention in attentions), default=0)
        all_layer_inputs = max(stage.layer_inputs.layers * stage.layer_inputs.size for stage in stages)
        sets_aside = any(stage.work == Work.SET_ASIDE for stage in stages)

        input_lines = max(stage.matrix.input_bytes for stage in stages) // CACHE_LINE + 1
        input_stride = (input_lines | 1) * CACHE_LINE  # an odd number of lines spreads over all sets
        result_stride = widest_result + _RESULT_ROW_GAP
        scratch_sizes = [
            widest_input,
            PRODUCT_SCRATCH_BYTES // FLOAT_BYTES,
            attention_scratch_size(largest_head),
        ]
        scratch_sizes += [plan.scratch_floats for plan in plans]
        scratch_stride = whole_panels(max(scratch_sizes))
        self.buffers = Buffers(
            hidden_size=hidden_size,
            residual=self._floats(most_tokens * hidden_size),
            set_aside=self._floats(most_tokens * hidden_size if sets_aside else 0),
            layer_inputs=self._floats(most_tokens * all_layer_inputs),
            inputs=self._floats(most_tokens * input_stride // FLOAT_BYTES),
            input_stride=input_stride,
            results=self._floats(most_tokens * result_stride),
            result_stride=result_stride,
            partial_sums=self._floats(_partial_sums_size(attentions, most_tokens, threads)),
            runs_done=self._run_counters(),
            work=self._floats(max((plan.work_floats for plan in plans), default=0)),
            scratch=self._floats(threads * scratch_stride),
            scratch_stride=scratch_stride,
        )

    def buffers_of_joiner(self, joiner: int, first_token: int) -> Buffers:
        """For the stages that use a cache, in a sequence that has `joiner + 1` others before it in a step."""
        buffers = self.buffers
        while len(self._of_joiners) <= joiner:
            sums_size = _partial_sums_size(self._attentions, MOST_JOINING_TOKENS, self._threads)
            own = buffers._replace(partial_sums=self._floats(sums_size), runs_done=self._run_counters())
            self._of_joiners.append(own)
        return self._of_joiners[joiner]._replace(
            inputs=buffers.inputs + first_token * buffers.input_stride,
            results=buffers.results + first_token * buffers.result_stride * FLOAT_BYTES,
        )

    def rows_at(self, buffer: Address) -> NDArray[np.float32]:
        """One of the `buffers` that has a row for each token."""
        return self._arrays[buffer].reshape(self._most_tokens, -1)

    def _run_counters(self) -> Address:
        return self._floats(2 * wanted_tasks(self._threads))  # an int64 for each

    def _floats(self, count: int) -> Address:
        array = aligned_zeros(count, np.float32)
        self._arrays[array.ctypes.data] = array
        return array.ctypes.data


def _partial_sums_size(attentions: Sequence[AttentionRecord], most_tokens: int, threads: int) -> int:
    shapes = {(each.heads, each.kv_heads, each.head_size, each.window): each for each in attentions}
    return max((partial_sums_size(each, most_tokens, threads) for each in shapes.values()), default=0)
