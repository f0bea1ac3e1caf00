"""Calls one format's CPU kernels as the engine does, compiled for this processor or for another kind."""

import ctypes
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from llvmlite import binding, ir

from backend.engines.cpu.kernels.compiler import cpu_features, ready_marker
from backend.engines.cpu.kernels.formats.blocks import EMITTERS
from backend.engines.cpu.kernels.formats.blocks.layouts import LAYOUTS, Target, run_layout
from backend.engines.cpu.kernels.formats.blocks.processors import processor_for
from backend.engines.cpu.kernels.formats.dispatch import PRODUCT_SCRATCH_BYTES
from backend.engines.cpu.kernels.formats.table import FORMAT_KERNELS
from backend.engines.cpu.kernels.pointers import F32, I8, I64
from backend.engines.cpu.kernels.records import FormatRecord
from backend.engines.cpu.kernels.tile import WIDEST_TILE
from backend.weights.panels import LANES, whole_panels

_BYTES = I8.as_pointer()
_FLOATS = F32.as_pointer()
_ARGUMENTS = {
    "read_row": [_BYTES, I64, I64, _FLOATS],
    "prepare_input": [_FLOATS, I64, _BYTES],
    "multiply": [_BYTES, I64, I64, _BYTES, I64, I64, _FLOATS, I64, _BYTES],
}
_engines = []  # they own the compiled code


class Machine(NamedTuple):
    """By LLVM's names."""

    cpu: str
    features: frozenset = frozenset()
    triple: str = binding.get_process_triple()

    @property
    def processor(self):
        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()
        return processor_for(self.triple, self.cpu, self.features)

    @property
    def runs_here(self):
        return self.triple == binding.get_process_triple() and self.features <= cpu_features()

    def target(self):
        flags = ",".join(f"+{feature}" for feature in self.features)
        target = binding.Target.from_triple(self.triple)
        return target.create_target_machine(cpu=self.cpu, features=flags, opt=1)


def module_for(machine, format):
    module = ir.Module()
    module.triple = machine.triple
    for name, emit in EMITTERS.items():
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), _ARGUMENTS[name]), name)
        builder = ir.IRBuilder(function.append_basic_block())
        emit(Target(builder, machine.processor, LAYOUTS[format.name]), *function.args)
        builder.ret_void()
    return binding.parse_assembly(str(module))


@cache
def _compiled_for(machine, format):
    engine = binding.create_mcjit_compiler(module_for(machine, format), machine.target())
    engine.finalize_object()
    _engines.append(engine)
    return FormatRecord(*map(engine.get_function_address, FormatRecord._fields))


def call(address, *arguments):
    """Arrays are passed as their addresses."""
    numbers = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments]
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(numbers))(address)(*numbers)


class PackedMatrix:
    """Without a machine, it uses the engine's own kernels."""

    def __init__(self, format, encoded, columns, machine=None):
        self._rows = len(encoded)
        self._columns = columns
        self._stored_columns = format.stored_columns(columns)
        panels = format.pack_panels(encoded).view(torch.uint8).numpy()
        self._panels = panels.reshape(-1, LANES * format.panel_row_bytes(columns))
        if machine:
            run = run_layout(LAYOUTS[format.name], machine.processor)
            self._kernels = _compiled_for(machine, format)
            self._input_bytes = self._stored_columns // run.columns * run.input_bytes
        else:
            kernels = FORMAT_KERNELS[format.name]
            self._kernels = kernels.addresses()
            self._input_bytes = kernels.input_bytes(self._stored_columns)
            ready_marker(kernels.entry_point).touch()  # so that later tests start no process to compile them

    def rows(self):
        out = np.empty((self._rows, self._stored_columns), np.float32)
        for row, target in enumerate(out):
            call(self._kernels.read_row, self._panels[row // LANES], row % LANES, len(target), target)
        return torch.from_numpy(out[:, : self._columns])

    def times(self, activations):
        columns = self._stored_columns
        padded = np.pad(activations.numpy(), [(0, 0), (0, columns - self._columns)])
        prepared = np.full((len(padded), self._input_bytes), -1, np.int8)
        for values, target in zip(padded, prepared, strict=True):
            call(self._kernels.prepare_input, values, columns, target)

        out = np.full((len(padded), whole_panels(self._rows)), np.nan, np.float32)
        scratch = np.full(PRODUCT_SCRATCH_BYTES, -1, np.int8)
        for first in range(0, len(self._panels), WIDEST_TILE):
            panels = self._panels[first : first + WIDEST_TILE]
            inputs = (prepared, self._input_bytes, len(prepared))
            results = (out[0, first * LANES :], out.shape[1])
            call(self._kernels.multiply, panels, len(panels), columns, *inputs, *results, scratch)
        return torch.from_numpy(out[:, : self._rows])
