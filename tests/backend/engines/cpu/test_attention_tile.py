"""Attention's product on each kind of processor: compiled for all, and run for those that this one can be."""

import ctypes
import re

import numpy as np
import pytest
from llvmlite import binding, ir

from backend.engines.cpu.kernels import tile
from backend.engines.cpu.kernels.attention import tile as attention_tile
from backend.engines.cpu.kernels.attention.tile import TILE_HEIGHTS, Operands, ReadAhead, emit_tile
from backend.engines.cpu.kernels.pointers import F32, I16, I64
from backend.weights.panels import LANES

ROWS = TILE_HEIGHTS[0]
COLUMNS = 64
X86 = "x86_64-unknown-linux-gnu"
PROCESSORS = {
    "AVX-512 VNNI": (X86, {"avx2", "avx512bw", "avx512vnni"}, ["vpdpwssd", "zmm"]),
    "AVX-512": (X86, {"avx2", "avx512bw"}, ["vpmaddwd", "zmm"]),
    "AVX2 VNNI": (X86, {"avx2", "avxvnni"}, ["vpdpwssd", "ymm"]),
    "AVX2": (X86, {"avx2"}, ["vpmaddwd", "ymm"]),
    "portable": (X86, {"sse2"}, ["pmul", "xmm"]),
    "NEON": ("aarch64-unknown-linux-gnu", {"neon"}, ["smlal"]),
}


def compile_tile(monkeypatch, triple, features):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        target = binding.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip("this llvmlite cannot compile for that architecture")
    machine = target.create_target_machine(features=",".join(f"+{name}" for name in features), opt=3)
    monkeypatch.setattr(tile, "cpu_features", lambda: features)
    monkeypatch.setattr(attention_tile, "cpu_features", lambda: features)

    module = ir.Module()
    pointers = [I16.as_pointer(), I16.as_pointer(), F32.as_pointer(), F32.as_pointer()]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [*pointers, I64]), "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    cached, inputs, scales, out, columns = function.args
    operands = Operands(cached, I64(0), inputs, columns, scales, columns, out, I64(LANES))
    emit_tile(builder, ROWS, 1, operands, ReadAhead(builder, cached, I64(ROWS)))
    builder.ret_void()

    parsed = binding.parse_assembly(str(module))
    parsed.triple = triple
    parsed.data_layout = str(machine.target_data)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(parsed, passes)
    return parsed, machine


@pytest.mark.parametrize(("triple", "features", "instruction"), PROCESSORS.values(), ids=PROCESSORS)
def test_its_loop_uses_the_vector_instructions_and_stays_in_registers(
    monkeypatch, triple, features, instruction
):
    module, machine = compile_tile(monkeypatch, triple, features)
    label_and_jump_back = re.search(r"^(\.LBB\w+):.*?\1$", machine.emit_assembly(module), re.M | re.S)
    loop = label_and_jump_back.group()
    assert any(all(part in line for part in instruction) for line in loop.splitlines())
    if features != {"sse2"}:  # which has too few
        assert not re.search(r"\br?sp\b", loop)


@pytest.mark.parametrize("features", [each[1] for each in PROCESSORS.values()], ids=PROCESSORS)
def test_its_sums_are_exact(monkeypatch, features):
    if not all(binding.get_host_cpu_features().get(name) for name in features):
        pytest.skip("this processor lacks those instructions")
    jit = binding.create_mcjit_compiler(*compile_tile(monkeypatch, binding.get_process_triple(), features))
    run = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64)(jit.get_function_address("tile"))

    random = np.random.default_rng(0)
    cached = random.integers(-32767, 32768, (COLUMNS // 2, LANES, 2), np.int16)
    inputs = random.integers(-1000, 1001, (ROWS, COLUMNS // 2, 2), np.int16)
    scales = random.random(ROWS, np.float32)
    out = np.zeros((ROWS, LANES), np.float32)
    run(cached.ctypes.data, inputs.ctypes.data, scales.ctypes.data, out.ctypes.data, COLUMNS)

    sums = np.einsum("plm,rpm->rl", cached.astype(np.int64), inputs.astype(np.int64))
    np.testing.assert_array_equal(out, sums.astype(np.float32) * scales[:, None])
