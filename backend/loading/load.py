"""Reads a model's files into an engine. Importing this module imports torch."""

import gc
import logging
import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from backend.engines.description import UnsupportedModelError
from backend.errors import CaesuraError, CancelledError, NotEnoughMemoryError, WayOut, brief, is_out_of_memory
from backend.windows_runtime import runtime_advice

# transformers would otherwise download and run compiled code from the hub for some models.
os.environ.setdefault("USE_HUB_KERNELS", "NO")

try:
    import torch
    import transformers
except (ImportError, OSError) as failure:
    if advice := runtime_advice(failure):
        raise CaesuraError(advice) from failure
    raise

from backend.generation.vocabulary import Vocabulary
from backend.loading import devices, placement
from backend.loading.defaults import recommended_settings, token_set
from backend.loading.files import ModelFiles, files_at
from backend.loading.info import LoadedParts, ModelInfo
from backend.loading.job import BuiltEngine, Job
from backend.loading.locate import locate
from backend.progress import Reporter

_log = logging.getLogger(__name__)


def load_local(
    name: str, device: str, int8: bool | None, report: Reporter, allow_fast: bool = True
) -> LoadedParts:
    return load_parts(locate(name, report), name, device, int8, report, allow_fast)


def load_parts(
    folder: Path, name: str, device: str, int8: bool | None, report: Reporter, allow_fast: bool = True
) -> LoadedParts:
    """Tests and benchmarks turn `allow_fast` off to reach the reference engine."""
    try:
        with _quiet_transformers(report):
            release_memory()
            return _load_on(device, files_at(folder, name), name, int8, report, allow_fast)
    except Exception as error:  # a broken folder fails in as many ways as there are file formats
        _let_go_of_frames(error)
        release_memory()
        if isinstance(error, CaesuraError | CancelledError):
            raise
        if is_out_of_memory(error):
            raise NotEnoughMemoryError(
                f"Memory ran out while loading {name}; switch int8 on, or choose a smaller model.",
                way_out=WayOut.USE_INT8,
            ) from error
        if advice := runtime_advice(error):  # Numba is first imported during a load
            raise CaesuraError(advice) from error
        raise CaesuraError(
            f"{name} could not be loaded ({brief(error)}); "
            "choose another model, or fetch this one anew if its files are damaged."
        ) from error


def _let_go_of_frames(error: BaseException | None) -> None:
    """A traceback would keep the half-loaded weights for as long as anyone keeps the error."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def release_memory() -> None:
    """Gives back what a dropped model held."""
    gc.collect()
    # After some faults CUDA fails every call, and that must not keep a model from the CPU.
    with suppress(RuntimeError):
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        if torch.backends.mps.is_available():
            torch.mps.empty_cache()


def _load_on(
    wanted: str, files: ModelFiles, name: str, int8: bool | None, report: Reporter, allow_fast: bool
) -> LoadedParts:
    device = devices.choose_device(wanted)
    is_automatic = wanted == "auto"
    config = _read_config(files)
    if getattr(config, "quantization_config", None) is not None:
        int8 = False
    on_cpu = Job(files, name, config, devices.CPU, int8 is not False, report)
    if device.type == "cpu":
        unused = devices.unused_nvidia_card() if is_automatic else None
        return _load(replace(on_cpu, notice=unused.as_notice() if unused else ""), allow_fast)
    try:
        job = _place(replace(on_cpu, device=device, int8=bool(int8)), int8, is_automatic)
        return _load_placed(job, is_automatic, allow_fast)
    except devices.UnusableGpuError as error:
        if not is_automatic:
            raise error.problem.as_error() from error
        _log.info("The GPU is not used", exc_info=True)
        _let_go_of_frames(error)
        problem = error.problem
    return _fall_back(on_cpu, problem, allow_fast)


def _place(job: Job, int8: bool | None, is_automatic: bool) -> Job:
    if job.device.type == "mps":
        from backend.loading.apple_loading import place_on_apple_silicon

        return place_on_apple_silicon(job, int8, wants_gpu=not is_automatic)
    from backend.loading.gpu_loading import place_on_working_gpus

    return place_on_working_gpus(job, int8)


def _load_placed(job: Job, is_automatic: bool, allow_fast: bool) -> LoadedParts:
    """A GPU that passed its trial can still lack an operation, or lose its memory to another program."""
    try:
        return _load(job, allow_fast)
    except (RuntimeError, NotEnoughMemoryError) as error:
        if job.device.type == "cpu":
            raise
        ran_out = isinstance(error, NotEnoughMemoryError) or is_out_of_memory(error)
        if ran_out and not is_automatic:
            raise  # its own sentence offers int8, which keeps the model on the chosen GPU
        raise devices.UnusableGpuError(job.device, devices.diagnose(error)) from error


def _fall_back(on_cpu: Job, problem: devices.GpuProblem, allow_fast: bool) -> LoadedParts:
    release_memory()
    try:
        return _load(replace(on_cpu, notice=problem.as_notice()), allow_fast)
    except NotEnoughMemoryError as error:
        raise NotEnoughMemoryError(
            f"{problem.cause}, and on the CPU {error}", way_out=error.way_out
        ) from error


def _load(job: Job, allow_fast: bool) -> LoadedParts:
    name = job.name
    config = job.config
    built = _build_engine(job, allow_fast)
    vocabulary = Vocabulary(job.files.tokenizer())
    generation = job.files.generation_config()
    job.report("load")
    end_tokens = token_set(
        generation.get("eos_token_id"),
        getattr(config, "eos_token_id", None),
        getattr(config.get_text_config(decoder=True), "eos_token_id", None),
        vocabulary.tokenizer.eos_token_id,
    )
    info = ModelInfo(
        name=name,
        device=str(job.device),
        int8=job.int8,
        float_format=str(built.float_format).removeprefix("torch."),
        engine=built.engine.name,
        weight_bytes=built.weight_bytes,
        context_length=built.context_length,
        max_context_length=placement.longest_context(config),
        defaults=recommended_settings(generation),
        notes=tuple(built.notes),
        notice=job.notice,
    )
    return LoadedParts(info, built.engine, vocabulary, end_tokens, release_memory)


def _build_engine(job: Job, allow_fast: bool) -> BuiltEngine:
    """Each loader is imported only when needed: Numba and transformers' models cost seconds and memory."""
    notes = []
    try:
        if allow_fast and job.device.type == "cpu":
            from backend.loading.cpu_loading import build_cpu_engine

            return build_cpu_engine(job)
        if allow_fast and job.device.type == "cuda":
            from backend.loading.cuda_loading import build_cuda_engine

            return build_cuda_engine(job)
    except UnsupportedModelError as reason:
        notes.append(f"It uses the slower, general engine because {reason}.")
    from backend.loading.reference_loading import build_reference_engine

    release_memory()  # what a fast engine read before it gave up
    built = build_reference_engine(job)
    return replace(built, notes=[*notes, *built.notes])


def _read_config(files: ModelFiles) -> Any:
    config = files.config()
    # A config can name an attention kernel on the hub, which loading would fetch and run.
    # And in some releases, only eager attention applies a cap on the scores.
    config._attn_implementation = "eager" if getattr(config, "attn_logit_softcapping", None) else None
    return config


@contextmanager
def _quiet_transformers(report: Reporter) -> Iterator[None]:
    """Silences its log and turns its progress bar into reports, which is also where a load can stop."""

    def reporting(items: Iterable[Any]) -> Iterator[Any]:
        listed = list(items)
        for done, item in enumerate(listed):
            report("load", done, len(listed))
            yield item

    def make_bar(factory: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if options.get("desc") == "Loading weights":
            return reporting(arguments[0])
        return factory(*arguments, **(options | {"disable": True}))

    log = transformers.utils.logging
    verbosity = log.get_verbosity()
    hook = log.set_tqdm_hook(make_bar)
    log.set_verbosity(log.CRITICAL)
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        log.set_tqdm_hook(hook)
