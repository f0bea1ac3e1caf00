"""Reads a model's files into an engine. Importing this module imports torch."""

import gc
import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

# transformers would otherwise download and run compiled code from the hub for some models.
os.environ.setdefault("USE_HUB_KERNELS", "NO")

import torch
import transformers

from backend.engines.description import UnsupportedModelError
from backend.errors import CaesuraError, CancelledError, NotEnoughMemoryError, brief, is_out_of_memory
from backend.generation.vocabulary import Vocabulary
from backend.models import placement
from backend.models.defaults import recommended_settings, token_set
from backend.models.files import ModelFiles, files_at
from backend.models.info import LoadedParts, ModelInfo
from backend.models.job import BuiltEngine, Job
from backend.models.progress import Reporter


def load_parts(
    folder: Path, name: str, device: str, int8: bool | None, report: Reporter, allow_fast: bool = True
) -> LoadedParts:
    """Tests and benchmarks turn `allow_fast` off to reach the reference engine."""
    try:
        with _quiet_transformers(report):
            release_memory()
            return _load(_plan(folder, name, device, int8, report), allow_fast)
    except Exception as error:  # a broken folder fails in as many ways as there are file formats
        _let_go_of_frames(error)
        release_memory()
        if isinstance(error, CaesuraError | CancelledError):
            raise
        if is_out_of_memory(error):
            raise NotEnoughMemoryError(
                f"Memory ran out while loading {name}; switch int8 on, or choose a smaller model."
            ) from error
        raise CaesuraError(
            f"{name} could not be loaded ({brief(error)}); download it again, or choose another model."
        ) from error


def _let_go_of_frames(error: BaseException | None) -> None:
    """A traceback would keep the half-loaded weights for as long as anyone keeps the error."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def release_memory() -> None:
    """Gives back what a dropped model held."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


def _plan(folder: Path, name: str, wanted_device: str, int8: bool | None, report: Reporter) -> Job:
    device, files = placement.choose_device(wanted_device), files_at(folder, name)
    config = _read_config(files)
    if getattr(config, "quantization_config", None) is not None:
        int8 = False
    job = Job(files, name, config, device, device.type == "cpu" if int8 is None else int8, report)
    if device.type == "cuda":
        from backend.models.gpu_loading import place_on_gpus

        return place_on_gpus(job, int8)
    return replace(job, notice=placement.unused_gpu_notice()) if wanted_device == "auto" else job


def _load(job: Job, allow_fast: bool) -> LoadedParts:
    name, config = job.name, job.config
    built = _build_engine(job, allow_fast)
    vocabulary, generation = Vocabulary(job.files.tokenizer()), job.files.generation_config()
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
            from backend.models.cpu_loading import build_cpu_engine

            return build_cpu_engine(job)
        if allow_fast and job.device.type == "cuda":
            from backend.models.cuda_loading import build_cuda_engine

            return build_cuda_engine(job)
    except UnsupportedModelError as reason:
        notes.append(f"It uses the slower, general engine because {reason}.")
    from backend.models.reference_loading import build_reference_engine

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

    logging = transformers.utils.logging
    verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(make_bar)
    logging.set_verbosity(logging.CRITICAL)
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
