"""Reads a model's folder into an engine. Importing this module imports torch."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# transformers would otherwise download and run compiled code from the hub for some models.
os.environ.setdefault("USE_HUB_KERNELS", "NO")

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer

from backend.engines.description import UnsupportedModelError
from backend.errors import CaesuraError, CancelledError, NotEnoughMemoryError, brief, is_out_of_memory
from backend.generation.vocabulary import Vocabulary
from backend.models import placement
from backend.models.cpu_loading import build_cpu_engine
from backend.models.defaults import recommended_settings, token_set
from backend.models.folder import LOCAL_ONLY, read_json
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
            chosen, config = placement.choose_device(device), _read_config(folder, name)
            is_quantized = getattr(config, "quantization_config", None) is not None
            int8 = (chosen.type == "cpu" if int8 is None else int8) and not is_quantized
            return _load(Job(folder, name, config, chosen, int8, report), allow_fast)
    except (CaesuraError, CancelledError):
        raise
    except Exception as error:  # a broken folder fails in as many ways as there are file formats
        if is_out_of_memory(error):
            raise NotEnoughMemoryError(
                f"Memory ran out while loading {name}; switch int8 on, or choose a smaller model."
            ) from error
        raise CaesuraError(
            f"{name} could not be loaded ({brief(error)}); download it again, or choose another model."
        ) from error


def release_memory() -> None:
    """Gives back what a dropped model held."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


def _load(job: Job, allow_fast: bool) -> LoadedParts:
    folder, name, config = job.folder, job.name, job.config
    built, slow_because = _build_engine(job, allow_fast)
    vocabulary = Vocabulary(AutoTokenizer.from_pretrained(folder, **LOCAL_ONLY))
    job.report("load")
    generation_file = folder / "generation_config.json"
    generation = read_json(generation_file, name) if generation_file.is_file() else {}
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
        slow_because=slow_because,
        weight_bytes=built.weight_bytes,
        context_length=placement.default_context(
            config, built.cache_number_bytes, placement.free_memory(job.device)
        ),
        max_context_length=placement.longest_context(config),
        defaults=recommended_settings(generation),
    )
    return LoadedParts(info, built.engine, vocabulary, end_tokens)


def _build_engine(job: Job, allow_fast: bool) -> tuple[BuiltEngine, str]:
    slow_because = ""
    if allow_fast and job.device.type == "cpu":
        try:
            return build_cpu_engine(job), ""
        except UnsupportedModelError as reason:
            slow_because = str(reason)
    # Imported only now: transformers' modelling code costs seconds and memory.
    from backend.models.reference_loading import build_reference_engine

    return build_reference_engine(job), slow_because


def _read_config(folder: Path, name: str) -> Any:
    stored = read_json(folder / "config.json", name)
    if stored.get("model_type") not in transformers.CONFIG_MAPPING:
        if "auto_map" in stored:
            raise CaesuraError(
                f"{name} needs code from its own repository, which Caesura never runs; choose another model."
            )
        raise CaesuraError(
            f"{name} is of a kind that transformers {transformers.__version__} does not know "
            f"({stored.get('model_type')}); update transformers, or choose another model."
        )
    config = AutoConfig.from_pretrained(folder, **LOCAL_ONLY)
    # A config can name an attention kernel on the hub, which loading would fetch and run.
    # And in some releases, only eager attention applies a cap on the scores.
    config._attn_implementation = "eager" if stored.get("attn_logit_softcapping") else None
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
