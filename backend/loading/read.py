"""The fourth step of a load: reads the weights in the form that the planned engine takes.

Each engine is imported only if it is used, since Numba and transformers' models cost seconds and memory.
"""

from copy import deepcopy
from functools import partial
from typing import Any

from backend.loading.describe import ModelDescription
from backend.loading.plan import EngineKind, LoadPlan
from backend.progress import Reporter
from backend.refusal import lacks_weights, wrong_shape
from backend.weights.formats.int8 import INT8


def read(model: ModelDescription, plan: LoadPlan, report: Reporter) -> Any:
    """What it gives is for `start` to hand to the same engine."""
    match plan.engine:
        case EngineKind.CPU:
            return _read_for_cpu_engine(model, plan, report)
        case EngineKind.CUDA:
            return _read_for_cuda_engine(model, plan, report)
        case EngineKind.SPLIT:
            return _read_for_split(model, plan, report)
        case EngineKind.REFERENCE:
            return _read_network(model, plan)


def _read_for_cpu_engine(model: ModelDescription, plan: LoadPlan, report: Reporter) -> Any:
    from backend.engines.cpu.start import read_weights

    assert model.architecture is not None
    sources = model.files.weight_paths
    with model.files.open_checkpoint() as checkpoint:
        return read_weights(model.architecture, plan.formats, checkpoint, sources, partial(report, "load"))


def _read_for_cuda_engine(model: ModelDescription, plan: LoadPlan, report: Reporter) -> Any:
    from backend.engines.gpu import read_weights

    assert model.architecture is not None
    with model.files.open_checkpoint() as checkpoint:
        checkpoint.check_tied_head(model.architecture)
        return read_weights(
            model.architecture, plan.formats, checkpoint, plan.device, partial(report, "load")
        )


def _read_for_split(model: ModelDescription, plan: LoadPlan, report: Reporter) -> Any:
    from backend.engines.split.start import read_weights

    assert plan.split is not None
    sources = model.files.weight_paths
    with model.files.open_checkpoint() as checkpoint:
        checkpoint.check_tied_head(plan.split.architecture)
        return read_weights(
            plan.split,
            plan.formats,
            plan.cpu_formats,
            checkpoint,
            sources,
            plan.device,
            partial(report, "load"),
        )


def _read_network(model: ModelDescription, plan: LoadPlan) -> Any:
    """transformers reads it. Its progress is reported through `guarded_load`."""
    from backend.engines.cpu.kernel_loading import start_compiling
    from backend.engines.reference.quantizer import Int8Config

    if plan.needs_int8_kernel:
        start_compiling("formats.int8_product")  # in a child process, while the weights are read

    options = {
        "dtype": plan.float_format,
        "device_map": "sequential" if plan.memory_caps else {"": str(plan.device)},
        "max_memory": deepcopy(plan.memory_caps),
        "output_loading_info": True,
        "ignore_mismatched_sizes": True,  # so that the outcome names them
    }
    if plan.matrix_format == INT8:
        options["quantization_config"] = Int8Config()
    network, outcome = model.files.read_network(model.config, **options)

    # transformers fills such weights with random numbers, and the model would talk nonsense.
    if outcome["mismatched_keys"]:
        raise wrong_shape(model.name, min(tensor for tensor, *_shapes in outcome["mismatched_keys"]))
    if outcome["missing_keys"]:
        raise lacks_weights(model.name, min(outcome["missing_keys"]))
    return network
