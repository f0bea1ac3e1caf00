"""Compiles every kernel for the compute capability on the command line, with no GPU.

It runs real forward passes on meta tensors, so each kernel gets the arguments that the engine gives it.
"""

import re
import subprocess
import sys
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from backend.architectures.builders import decoder
from backend.architectures.describe import describe
from backend.architectures.families.gemma2 import layer_with_four_norms
from backend.engines.gpu.fused import FusedOperations
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.weights import Weights
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8

GAMING_CARD_SHARED_MEMORY = 99 * 1024
LLAMA_8B = {
    "model_type": "llama",
    "vocab_size": 128_256,
    "hidden_size": 4096,
    "intermediate_size": 14_336,
    "num_hidden_layers": 2,  # the first has no update to add to the residual stream
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "rms_norm_eps": 1e-5,
    "rope_parameters": {"rope_theta": 500_000.0},
    "attention_bias": False,
    "mlp_bias": False,
}


def with_every_option():
    def layer(build):
        attention = build.attention(
            window=1024, rope=build.rope(), qkv_bias=True, output_bias=True, head_norms=True, score_cap=50.0
        )
        return layer_with_four_norms(build, attention)

    changes = {"head_dim": 256, "hidden_activation": "gelu_pytorch_tanh", "tie_word_embeddings": True}
    return decoder(LLAMA_8B | changes, layer)


def run_on_meta(architecture, format):
    meta = torch.device("meta")
    formats = same_format(architecture, format)
    matrices = {matrix: format.empty(matrix.rows, matrix.columns, meta) for matrix in formats}
    vectors = {
        weight: torch.empty(weight.rows, device=meta)
        for weight in architecture.weights()
        if weight not in matrices
    }
    weights = Weights(meta, formats, matrices, vectors)
    forward_pass = ForwardPass(architecture, FusedOperations(weights, torch.bfloat16))
    caches = forward_pass.empty_caches(4096)
    for count in (1, 3, 2048):
        numbers = torch.arange(count, device=meta)
        forward_pass.run(numbers, numbers, caches)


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
    run_on_meta(describe(LLAMA_8B), INT8)
    run_on_meta(with_every_option(), BFLOAT16)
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
    assert len({kernel.name for kernel in kernels}) == 8
    for kernel in kernels:
        assert kernel.metadata.shared <= GAMING_CARD_SHARED_MEMORY, (kernel.name, kernel.metadata.shared)
        assert not spilled_bytes(kernel), f"{kernel.name} has too few registers"
