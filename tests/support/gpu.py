"""The CUDA engine's tests use a GPU if there is one, and CPU tensors otherwise."""

from unittest.mock import patch

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves
from transformers import AutoConfig

from backend.architectures.describe import describe
from backend.engines.gpu import read_weights
from backend.weights.checkpoint import open_safetensors
from backend.weights.formats.choice import formats_for
from backend.weights.formats.floats import float_format_of
from backend.weights.formats.int8 import INT8

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="no CUDA GPU")
needs_apple_gpu = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no Apple GPU")


def read_model(folder, device, dtype, int8):
    """Its architecture and its weights."""
    architecture = describe(AutoConfig.from_pretrained(folder).to_dict())
    formats = formats_for(architecture, INT8 if int8 else float_format_of(dtype))
    with open_safetensors([folder / "model.safetensors"]) as checkpoint:
        weights = read_weights(architecture, formats, checkpoint, torch.device(device), lambda *_: None)
    return architecture, weights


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
