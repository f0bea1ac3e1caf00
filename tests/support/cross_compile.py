"""Compiles every kernel for the compute capability on the command line, with no GPU.

It runs real forward passes on meta tensors, so each kernel gets the arguments that the engine gives it.
"""

import re
import subprocess
import sys
from dataclasses import replace
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from backend.engines.checkpoint import list_weights
from backend.engines.description import Description, Layer, Rope
from backend.engines.gpu.fused import FusedOperations
from backend.engines.gpu.network import Network
from backend.engines.gpu.weights import Matrix, Weights

GAMING_CARD_SHARED_MEMORY = 99 * 1024
SWITCHES = ("uses_gelu", "tied_embeddings", "attention_bias", "output_bias", "head_norms", "output_norms")
LLAMA_8B = Description(
    vocabulary=128_256,
    hidden=4096,
    intermediate=14_336,
    heads=32,
    key_heads=8,
    head_size=128,
    layers=[Layer(0, 0)],
    ropes=[Rope(np.ones(64, np.float32), 1.0)],
    epsilon=1e-5,
    **dict.fromkeys((*SWITCHES, "fused_projections", "mlp_bias"), False),
    **dict.fromkeys(("embedding_scale", "residual_scale", "attention_scale", "logit_scale"), 1.0),
    **dict.fromkeys(("norm_offset", "attention_cap", "logit_cap"), 0.0),
)
EVERY_OPTION = replace(
    LLAMA_8B, head_size=256, layers=[Layer(1024, 0)], attention_cap=50.0, **dict.fromkeys(SWITCHES, True)
)


def run_on_meta(model, int8):
    weights = Weights()
    with torch.device("meta"):
        for name, weight in list_weights(model).items():
            if weight.columns:
                values = torch.empty(
                    weight.rows, weight.columns, dtype=torch.int8 if int8 else torch.bfloat16
                )
                weights.matrices[name] = Matrix(values, torch.empty(weight.rows) if int8 else None)
            else:
                weights.vectors[name] = torch.empty(weight.rows)
        network = Network(weights, FusedOperations(model, torch.bfloat16, int8))
        cache = torch.empty(4096, 2, model.key_heads, model.head_size, dtype=torch.bfloat16)
        for count in (1, 3, 2048):
            network.forward(torch.arange(count), torch.arange(count), [cache])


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
    run_on_meta(LLAMA_8B, int8=True)
    run_on_meta(EVERY_OPTION, int8=False)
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
