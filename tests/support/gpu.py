"""The CUDA engine's tests use a GPU if there is one, and CPU tensors otherwise."""

from unittest.mock import patch

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves
from transformers import AutoConfig

from backend.engines.checkpoint import list_weights, open_checkpoint
from backend.engines.description import describe
from backend.engines.gpu.weights import load_weights

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="no CUDA GPU")
needs_apple_gpu = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no Apple GPU")


def read_weights(folder, device, dtype, int8):
    model = describe(AutoConfig.from_pretrained(folder))
    with open_checkpoint([folder / "model.safetensors"]) as checkpoint:
        return model, load_weights(list_weights(model), checkpoint, torch.device(device), dtype, int8, max)


def record(step):
    """Like a CUDA graph: a replay repeats the same calls on the same memory, and runs none of our Python."""
    calls = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            assert function is not torch.ops.aten._local_scalar_dense.default, "a capture cannot read a value"
            result = function(*arguments, **(options or {}))
            calls.append((function, arguments, options or {}, tree_leaves(result)))
            return result

    def launch(kernel, *arguments, **options):
        with _disable_current_modes():
            run(kernel, *arguments, **options)
        calls.append((lambda: run(kernel, *arguments, **options), (), {}, []))

    def replay():
        for function, arguments, options, kept in calls:
            for old, new in zip(kept, tree_leaves(function(*arguments, **options)), strict=False):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)

    kernels = pytest.importorskip("triton.runtime.interpreter").InterpretedFunction
    run = kernels.run
    with Recorder(), patch.object(kernels, "run", launch):
        step()
    return replay
