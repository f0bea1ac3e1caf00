"""How fast this machine can read memory at all, which bounds decoding."""

import statistics
from functools import partial
from itertools import product
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from benchmarks.common import Figures, seconds

_LINE_BYTES = 64  # what the processor fetches at a time
_STREAMS = (1, 2, 4, 8)  # several at once keep more reads in flight
_LINES_AHEAD = (0, 16, 64)  # how far ahead a read is announced; with 0, that is left to the hardware
_REPEATS = 9


@intrinsic
def _prefetch(_typing_context: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        for_reading, into_all_caches, as_data = (ir.IntType(32)(value) for value in (0, 3, 1))
        operands = [pointer, for_reading, into_all_caches, as_data]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands)

    return numba.void(numba.intp), emit


@numba.njit(parallel=True)
def _read(lines: Any, lines_ahead: int) -> Any:
    """`lines` is [thread, stream, line, byte]. Reading one byte makes the processor fetch its whole line."""
    threads, streams, length, _ = lines.shape
    total = 0
    for thread in numba.prange(threads):
        own = lines[thread]
        ahead = np.intp(own.ctypes.data) + lines_ahead * _LINE_BYTES
        own_total = 0
        for line in range(length):
            for stream in range(streams):
                if lines_ahead:
                    _prefetch(ahead + (stream * length + line) * _LINE_BYTES)
                own_total += own[stream, line, 0]
        total += own_total
    return total


class PlainRead:
    """Reads a buffer as large as the weights, in the quickest of a dozen ways."""

    def __init__(self, size: int) -> None:
        threads = numba.get_num_threads()
        size -= size % (threads * max(_STREAMS) * _LINE_BYTES)
        buffer = np.ones(size, np.uint8)
        ways = [
            partial(_read, buffer.reshape(threads, streams, -1, _LINE_BYTES), lines_ahead)
            for streams, lines_ahead in product(_STREAMS, _LINES_AHEAD)
        ]
        self._quickest = min(ways, key=lambda way: min(seconds(way) for _ in range(3)))

    def __call__(self) -> Figures:
        """Decoding reads the weights once a token, so reads a second are the most tokens a second."""
        return {"decode": 1 / statistics.median(seconds(self._quickest) for _ in range(_REPEATS))}
