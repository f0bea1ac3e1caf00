"""These tests import nothing beyond torch, transformers, accelerate and pytest, and what those bring."""

import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
from packaging.version import Version

from backend.engines.gpu import graphs
from backend.engines.gpu.engine import CudaEngine
from backend.engines.reference import layers
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.loading import cuda_loading, placement, reference_loading
from tests.support.gpu import DEVICE, read_model, record


@pytest.fixture(autouse=True)
def hide_gpus():
    """Unlike all other tests, these use a GPU if there is one."""


@pytest.fixture(autouse=True)
def keys():
    """They need no keyring."""


@pytest.fixture(autouse=True)
def _stand_in_for_a_gpu(monkeypatch):
    """Without a GPU, a load for the CPU goes to the CUDA engine, and its graphs are recorded torch calls."""
    if DEVICE != "cpu":
        return
    loader = SimpleNamespace(build_cpu_engine=cuda_loading.build_cuda_engine)
    monkeypatch.setitem(sys.modules, "backend.loading.cpu_loading", loader)
    monkeypatch.setattr(graphs, "capture", record)
    monkeypatch.setattr(placement, "gpu_prompt_step", lambda _: 512)
    # The reference engine multiplies int8 weights as it does on a GPU, without Numba.
    monkeypatch.setattr(layers, "product_on_cpu", layers.product_with_torch)
    monkeypatch.setattr(reference_loading, "start_compiling", lambda _: None)
    monkeypatch.setattr(reference_loading, "once_compiled", lambda _, build, __: build())


@pytest.fixture(autouse=True)
def _mend_tritons_interpreter(monkeypatch):
    """In Triton 3.6 it takes a loop's bound as `int(array)`, which NumPy refuses from 2.4 on."""
    if DEVICE != "cpu" or not find_spec("triton"):
        return
    import triton
    from triton.runtime import interpreter

    if Version(triton.__version__) >= Version("3.9"):
        return
    patch_tensor = interpreter._patch_lang_tensor

    def patch_index_too(tensor, scope):
        patch_tensor(tensor, scope)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    monkeypatch.setattr(interpreter, "_patch_lang_tensor", patch_index_too)


@pytest.fixture
def build():
    def engine_for(folder, dtype, int8=False, operations=TorchOperations, capacity=512, device=DEVICE):
        architecture, weights = read_model(folder, device, dtype, int8)
        return CudaEngine(ForwardPass(architecture, operations(weights, dtype)), capacity, prompt_step=200)

    return engine_for
