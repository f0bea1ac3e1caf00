"""These tests import nothing beyond torch, transformers, accelerate and pytest, and what those bring."""

from importlib.util import find_spec

import pytest
from packaging.version import Version

from backend.engines.gpu import graphs
from backend.engines.gpu.engine import CudaEngine
from backend.engines.reference import layers
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.loading import hardware, plan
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
    monkeypatch.setitem(plan.FAST_ENGINES, "cpu", plan.EngineKind.CUDA)
    monkeypatch.setattr(graphs, "capture", lambda steps: [record(step) for step in steps])
    monkeypatch.setattr(hardware, "gpu_prompt_step", lambda _: 512)
    # The reference engine multiplies int8 weights as it does on a GPU, without Numba.
    monkeypatch.setattr(layers, "product_on_cpu", layers.product_with_torch)
    monkeypatch.setattr(plan.LoadPlan, "needs_int8_kernel", False)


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
