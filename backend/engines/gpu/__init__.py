"""The engine for one NVIDIA GPU (docs/gpu.md). A load calls `read_weights`, and then `start_engine`."""

from backend.engines.gpu.start import start_engine
from backend.engines.twin.weights import read_weights

__all__ = ["read_weights", "start_engine"]
