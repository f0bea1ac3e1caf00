"""Builds the engine from the fastest parts that give the right answer on this machine."""

import logging
import os
import time
from dataclasses import dataclass

import numpy as np

from backend.engines.description import UnsupportedModelError
from backend.engines.gpu.engine import CudaEngine
from backend.engines.gpu.network import Network
from backend.engines.gpu.operations import Operations
from backend.engines.gpu.weights import Weights
from backend.engines.protocol import Logits
from backend.errors import NotEnoughMemoryError, brief
from backend.torch_setup import mending_command

_log = logging.getLogger(__name__)
# One step of each size that has kernels of its own, so that none is compiled during a reply.
_PROBE_STEPS = (130, 3, 1)
# Shares of the logits' spread. Kernels round 16-bit floats in other places; a replay rounds the same.
_KERNEL_TOLERANCE = 0.15
_REPLAY_TOLERANCE = 0.02


@dataclass(frozen=True)
class Started:
    engine: CudaEngine
    no_triton_because: str
    compile_seconds: float
    capture_seconds: float


def start_engine(weights: Weights, plain: Operations, capacity: int, prompt_step: int) -> Started:
    """Raises `UnsupportedModelError` if graphs do not work."""
    began = time.perf_counter()
    engine = CudaEngine(Network(weights, plain), capacity, prompt_step)
    try:
        no_triton_because = _try_triton(engine, plain)
        compiled = time.perf_counter()
        replays_correctly = _replays_correctly(engine)
    except NotEnoughMemoryError:
        raise
    except Exception as error:  # a driver can fail in any way
        _log.warning("The CUDA engine did not start", exc_info=True)
        raise UnsupportedModelError(f"its step could not be captured as a graph ({brief(error)})") from error
    if not replays_correctly:
        raise UnsupportedModelError("a replayed step did not give the same result as an ordinary one")
    engine.crop(0)
    return Started(engine, no_triton_because, compiled - began, time.perf_counter() - compiled)


def _try_triton(engine: CudaEngine, plain: Operations) -> str:
    """Leaves the engine with Triton's kernels, or says why not."""
    expected = _probe(engine)
    try:
        from backend.engines.gpu.fused import FusedOperations

        engine.network.operations = FusedOperations(plain.model, plain.dtype, plain.int8)
        if _agree(_probe(engine), expected, _KERNEL_TOLERANCE):
            return ""
        reason = "Triton's kernels give wrong results on this GPU"
    except ModuleNotFoundError:
        reason = "Triton is not installed" + (f" (run {mending_command()})" if os.name == "nt" else "")
    except NotEnoughMemoryError:
        raise
    except Exception as error:  # no C compiler, a card that is too old, too little shared memory
        _log.warning("Triton's kernels did not run", exc_info=True)
        reason = f"Triton cannot run here ({brief(error)})"
    engine.network.operations = plain
    return reason


def _probe(engine: CudaEngine) -> Logits:
    engine.crop(0)
    random = np.random.default_rng(0)
    vocabulary = engine.network.model.vocabulary
    steps = (random.integers(vocabulary, size=count).tolist() for count in _PROBE_STEPS)
    return np.stack([engine.extend(step, replay=False) for step in steps])


def _replays_correctly(engine: CudaEngine) -> bool:
    """The second step has another token and position than the one that was captured."""
    engine.crop(0)
    engine.feed([1, 2, 3])
    engine.feed([4])
    replayed = engine.extend([5])
    engine.crop(4)
    return _agree(replayed, engine.extend([5], replay=False), _REPLAY_TOLERANCE)


def _agree(found: Logits, expected: Logits, tolerance: float) -> bool:
    return bool((abs(found - expected).mean(-1) <= tolerance * expected.std(-1)).all())
