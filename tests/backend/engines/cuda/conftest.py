import pytest

from backend.engines.cuda import graphs
from backend.engines.cuda.engine import CudaEngine
from backend.engines.cuda.network import Network
from backend.engines.cuda.operations import Operations
from backend.models import placement
from tests.support.gpu import DEVICE, read_weights, record


@pytest.fixture(autouse=True)
def _stand_in_for_a_gpu(monkeypatch):
    """Without a GPU, a load for the CPU goes to the CUDA engine, and its graphs are recorded torch calls."""
    if DEVICE == "cpu":
        from backend.models import cpu_loading, cuda_loading

        monkeypatch.setattr(graphs, "capture", record)
        monkeypatch.setattr(cpu_loading, "build_cpu_engine", cuda_loading.build_cuda_engine)
        monkeypatch.setattr(placement, "gpu_prompt_step", lambda _: 512)


@pytest.fixture
def build():
    def engine_for(folder, dtype, int8=False, operations=Operations, capacity=512, device=DEVICE):
        model, weights = read_weights(folder, device, dtype, int8)
        return CudaEngine(Network(weights, operations(model, dtype, int8)), capacity, prompt_step=200)

    return engine_for
