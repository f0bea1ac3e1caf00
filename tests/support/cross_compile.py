"""Compiles every kernel for the compute capability on the command line, with no GPU.

It runs real forward passes on meta tensors, so each kernel gets the arguments that the engine gives it.
"""

import re
import subprocess
import sys
from dataclasses import replace
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from backend.architectures.architecture import Clamping, LayerInput, QueryGrowth, SharedExpert
from backend.engines.gpu.fused import FusedOperations
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.weights import Weights
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mxfp4 import MXFP4
from tests.support.modern_model import Maker, modern_architecture

GAMING_CARD_SHARED_MEMORY = 99 * 1024
KERNEL_COUNT = 23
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


def run_on_meta(steps, architecture, format, experts_format=None):
    meta = torch.device("meta")
    formats = dict(same_format(architecture, format))
    formats |= {matrix: experts_format for matrix in formats if matrix.experts and experts_format}
    matrices = {matrix: formats[matrix].empty(matrix.rows, matrix.columns, meta) for matrix in formats}
    vectors = {
        weight: torch.empty(weight.rows, device=meta)
        for weight in architecture.weights()
        if weight not in matrices
    }
    weights = Weights(meta, formats, matrices, vectors)
    forward_pass = ForwardPass(architecture, FusedOperations(weights, torch.bfloat16))
    for count in steps:
        caches = forward_pass.empty_caches(4096, ring_slack=count)
        numbers = torch.arange(count, device=meta)
        forward_pass.run(numbers, numbers, caches)


def run_all_models(steps):
    run_on_meta(steps, dense_model(), INT8)
    run_on_meta(steps, hybrid_model(), INT8)
    run_on_meta(steps, model_with_clamped_experts(), BFLOAT16, experts_format=MXFP4)
    run_on_meta(steps, model_with_wide_heads(), BFLOAT16)


def compile_all(capability):
    compiled = set()
    launch = triton.JITFunction.run

    def compile_only(kernel, *arguments, **options):
        compiled.add(launch(kernel, *arguments, **options | {"warmup": True}))

    triton.JITFunction.run = compile_only
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
        )
    )
    run_all_models(steps=(1, 3, 130))
    compiled_at_start = set(compiled)
    run_all_models(steps=(2, 8, 9, 16, 2048))
    late = sorted(kernel.name for kernel in compiled - compiled_at_start)
    assert not late, f"a reply would have to wait for {late} to compile"
    return compiled


def spilled_bytes(kernel):
    with NamedTemporaryFile() as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True
        )
    return int(re.search(r"STACK:(\d+)", usage)[1])


if __name__ == "__main__":
    kernels = compile_all(int(sys.argv[1]))
    assert len({kernel.name for kernel in kernels}) == KERNEL_COUNT
    for kernel in kernels:
        assert kernel.metadata.shared <= GAMING_CARD_SHARED_MEMORY, (kernel.name, kernel.metadata.shared)
        assert not spilled_bytes(kernel), f"{kernel.name} has too few registers"
