"""Compiles the kernels for a compute capability, with no GPU, and checks that each fits such a card.

It runs real forward passes on meta tensors, so each kernel gets the arguments that the engine gives it.
"""

import argparse
import re
import subprocess
from dataclasses import replace
from functools import partial
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from backend.architectures.architecture import Clamping, LayerInput, QueryGrowth, SharedExpert
from backend.engines.gpu.fused import FusedOperations
from backend.engines.operations import Embed, MixExperts
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.planes import formats_on_card
from backend.engines.twin.weights import Weights
from backend.weights.formats.choice import NATIVE_FORMATS
from backend.weights.formats.floats import float_format_of
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mxfp4 import MXFP4
from tests.support.modern_model import Maker, modern_architecture

GAMING_CARD_SHARED_MEMORY = 99 * 1024
TURING_SHARED_MEMORY = 64 * 1024
AMPERE = 80
KERNEL_COUNT = 23  # without the two that only packed matrices need
TENSOR_CORE_KERNELS = 3
META = torch.device("meta")
GELU = "gelu_pytorch_tanh"


def dense_model():
    """In the sizes of Llama 3.1 8B."""
    make = Maker(hidden=4096)
    attention = make.attention(32, 8, 128, query_norm=None, key_norm=None)
    return make.model([make.layer(attention, make.dense(14_336))])


def hybrid_model():
    """In the sizes of Qwen3-Next, and with a convolution."""
    make = Maker(hidden=2048)
    shared = SharedExpert(norm=make.norm(), feed_forward=make.dense(512, has_output_gate=True))
    experts = make.experts(512, 10, size=512, shared=shared)
    mixers = [make.delta_net(16, 32, 128, 128), make.convolution(bias=False)]
    return make.model([make.layer(mixer, experts) for mixer in mixers])


def model_with_clamped_experts():
    """In the sizes of gpt-oss-20b."""
    make = Maker(hidden=2880)
    attention = make.attention(64, 8, 64, window=128, sinks=make.vector(64))
    clamping = Clamping(slope=1.702, limit=7)
    experts = make.experts(32, 4, 2880, make.router(32, bias=True), bias=True, clamping=clamping)
    return make.model([make.layer(attention, experts)])


def model_with_wide_heads():
    """In the sizes of Gemma 4, and with every option that the others leave out."""
    make = Maker(hidden=2816)
    growth = QueryGrowth(rate=0.1, period=8192)
    sliding = make.attention(16, 8, 256, window=1024, score_cap=50.0, has_output_gate=True)
    full = make.attention(16, 2, 512, value_norm=make.norm(512), query_growth=growth)
    router = make.router(
        128, scoring="sigmoid", selection_bias=make.vector(128), expert_scales=make.vector(128)
    )
    layer_input = LayerInput(
        activation=GELU, gate=make.linear([256]), projection=make.linear([make.hidden], 256), norm=make.norm()
    )
    layers = [
        make.layer(sliding, make.dense(2112, GELU), layer_input=layer_input, stream_scale=make.vector(1)),
        make.layer(full, make.experts(128, 8, 704, router, activation=GELU)),
    ]
    embeddings = replace(
        modern_architecture().per_layer_embeddings,
        size=256,
        table=make.linear([1000], 512).weight,
        projection=make.linear([512]),
        norm=make.norm(256),
    )
    return make.model(layers, per_layer_embeddings=embeddings)


def operations_on_meta(architecture, dtype, format, experts_format=None):
    floats = float_format_of(dtype)
    formats = {matrix: floats if matrix.stays_float else format for matrix in architecture.matrices()}
    formats |= {matrix: experts_format for matrix in formats if matrix.experts and experts_format}
    formats = formats_on_card(formats)
    matrices = {matrix: formats[matrix].empty(matrix.rows, matrix.columns, META) for matrix in formats}
    vectors = {
        weight: torch.empty(weight.rows, device=META)
        for weight in architecture.weights()
        if weight not in matrices
    }
    return FusedOperations(Weights(META, formats, matrices, vectors), dtype)


def run_model(steps, architecture, dtype, format, experts_format=None):
    forward_pass = ForwardPass(architecture, operations_on_meta(architecture, dtype, format, experts_format))
    for count in steps:
        caches = forward_pass.empty_caches(4096, ring_slack=count)
        numbers = torch.arange(count, device=META)
        forward_pass.run(numbers, numbers, caches)


def run_all_models(dtype, steps):
    floats = float_format_of(dtype)
    run_model(steps, dense_model(), dtype, INT8)
    run_model(steps, hybrid_model(), dtype, INT8)
    run_model(steps, model_with_clamped_experts(), dtype, floats, experts_format=MXFP4)
    run_model(steps, model_with_wide_heads(), dtype, floats)


def run_packed_products(format, dtype, steps):
    """The embedding and the widest rows of Llama 3.1 8B, and experts in the sizes of Qwen3-30B-A3B."""
    dense = dense_model()
    down = dense.layers[0].feed_forward.down
    of_dense = operations_on_meta(dense, dtype, format)
    make = Maker(hidden=2048)
    experts = make.experts(128, 8, size=768)
    of_experts = operations_on_meta(make.model([make.layer(make.attention(), experts)]), dtype, format)

    for count in steps:
        of_dense.embed(Embed(dense.embedding, scale=1), torch.arange(count, device=META))
        of_dense.multiply(down, torch.empty(count, down.weight.columns, dtype=dtype, device=META))
        residual = torch.empty(count, make.hidden, device=META)
        of_experts.mix_experts(MixExperts(experts), residual, residual.to(dtype))


def compile_only(capability):
    """From now on a launch compiles its kernel, and adds it to the list that this gives."""
    compiled = []
    launch = triton.JITFunction.run

    def compile_kernel(kernel, *arguments, **options):
        compiled.append(launch(kernel, *arguments, **options | {"warmup": True}))

    triton.JITFunction.run = compile_kernel
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
        )
    )
    return compiled


def kernels_of(run, compiled):
    """It also checks that the steps of a load's self-test leave none to compile later."""
    compiled.clear()
    run(steps=(1, 3, 130))
    at_start = set(compiled)
    run(steps=(2, 8, 9, 16, 2048))
    late = sorted(kernel.name for kernel in set(compiled) - at_start)
    assert not late, f"a reply would have to wait for {late} to compile"
    return at_start


def registers_and_spilled_bytes(kernel):
    with NamedTemporaryFile() as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True
        )
    return tuple(map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()))


def fit(title, kernels, capability):
    """Prints what they need, and each fault."""
    shared_memory = GAMING_CARD_SHARED_MEMORY if capability >= AMPERE else TURING_SHARED_MEMORY
    faults = []
    most_registers = 0
    for kernel in kernels:
        registers, spilled = registers_and_spilled_bytes(kernel)
        most_registers = max(most_registers, registers)
        if spilled:
            faults.append(f"{kernel.name} spills {spilled} bytes")
        if kernel.metadata.shared > shared_memory:
            faults.append(f"{kernel.name} needs {kernel.metadata.shared} bytes of shared memory")
        if kernel.name == "multiply_planes" and ".ftz" in kernel.asm["ptx"]:
            faults.append(f"{kernel.name} takes the tiny floats that stand for its codes as zero")
    outcome = "; ".join(sorted(faults)) or "all fit"
    print(f"sm_{capability} {title}: {len(kernels)} kernels, up to {most_registers} registers, {outcome}")
    return not faults


def main():
    groups = ["models", *NATIVE_FORMATS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capability", type=int, help="such as 86")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    arguments = parser.parse_args()
    dtype = torch.bfloat16 if arguments.capability >= AMPERE else torch.float16
    compiled = compile_only(arguments.capability)

    outcomes = []
    for group in arguments.only:
        if group == "models":
            kernels = kernels_of(partial(run_all_models, dtype), compiled)
            expected = KERNEL_COUNT if arguments.capability >= AMPERE else KERNEL_COUNT - TENSOR_CORE_KERNELS
            assert len({kernel.name for kernel in kernels}) == expected
        else:
            kernels = kernels_of(partial(run_packed_products, NATIVE_FORMATS[group], dtype), compiled)
        outcomes.append(fit(group, kernels, arguments.capability))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    raise SystemExit(main())
