"""Reads a model's folder into an engine. Importing this module imports torch."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

# transformers would otherwise download and run compiled code from the hub for some models.
os.environ.setdefault("USE_HUB_KERNELS", "NO")

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from backend.engines.int8.conversion import swap_in_int8_layers
from backend.engines.int8.quantizer import Int8Config
from backend.engines.kernels.precompile import start_compiling, wait_for_kernels
from backend.engines.kernels.threads import start_threads
from backend.engines.reference import ReferenceEngine, is_out_of_memory
from backend.errors import CaesuraError, CancelledError, NotEnoughMemoryError, brief
from backend.generation.vocabulary import Vocabulary
from backend.models import placement
from backend.models.defaults import recommended_settings, token_set
from backend.models.folder import cannot_chat, read_json
from backend.models.info import LoadedParts, ModelInfo
from backend.models.progress import Reporter

_LOCAL_ONLY = {"local_files_only": True, "trust_remote_code": False}


def load_parts(folder: Path, name: str, device: str, int8: bool | None, report: Reporter) -> LoadedParts:
    try:
        with _quiet_transformers(report):
            return _load(folder, name, placement.choose_device(device), int8, report)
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


def _load(folder: Path, name: str, device: torch.device, int8: bool | None, report: Reporter) -> LoadedParts:
    release_memory()
    config = _read_config(folder, name)
    already_quantized = getattr(config, "quantization_config", None) is not None
    int8 = (device.type == "cpu" if int8 is None else int8) and not already_quantized
    uses_kernels = int8 and device.type == "cpu"
    if uses_kernels:
        start_compiling()
    size, dtype = _size_up(config, name, device, int8)
    vocabulary = Vocabulary(AutoTokenizer.from_pretrained(folder, **_LOCAL_ONLY))
    report("load")
    network = _read_network(folder, name, config, device, dtype, int8)
    if uses_kernels:
        wait_for_kernels(lambda: report("load"))
        start_threads()
    engine = ReferenceEngine(network, placement.prompt_step(device, size))
    report("load")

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
        device=str(device),
        int8=int8,
        float_format=str(dtype).removeprefix("torch."),
        weight_bytes=sum(weight.nbytes for weight in network.parameters()),
        context_length=placement.default_context(config, dtype, placement.free_memory(device)),
        max_context_length=placement.longest_context(config),
        defaults=recommended_settings(generation),
    )
    return LoadedParts(info, engine, vocabulary, end_tokens)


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
    config = AutoConfig.from_pretrained(folder, **_LOCAL_ONLY)
    # A config can name an attention kernel on the hub, which loading would fetch and run.
    config._attn_implementation = None
    is_encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not stored.get("is_decoder")
    if is_encoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise cannot_chat(name)
    return config


def _size_up(config: Any, name: str, device: torch.device, int8: bool) -> tuple[placement.Size, torch.dtype]:
    """Refuses a model that cannot fit before reading any of it."""
    size, room = _measure(config, int8), placement.room_for_weights(device)
    formats = placement.float_formats(device, config, int8)
    if getattr(config, "quantization_config", None):
        return size, formats[-1]  # stored in a form whose size only its own library knows
    if dtype := placement.first_that_fits(formats, size, room):
        return size, dtype
    fits_in_int8 = placement.first_that_fits(formats, _measure(config, int8=True), room) is not None
    raise placement.too_large(name, size.bytes_in(formats[-1]), room, fits_in_int8)


def _measure(config: Any, int8: bool) -> placement.Size:
    with torch.device("meta"):
        outline = AutoModelForCausalLM.from_config(deepcopy(config), trust_remote_code=False)
    if int8:
        swap_in_int8_layers(outline)
    weights = [w for key, w in outline.named_parameters() if key not in outline.all_tied_weights_keys]
    packed = sum(weight.numel() for weight in weights if weight.dtype == torch.int8)
    return placement.Size(packed, sum(weight.numel() for weight in weights) - packed)


def _read_network(
    folder: Path, name: str, config: Any, device: torch.device, dtype: torch.dtype, int8: bool
) -> Any:
    network, outcome = AutoModelForCausalLM.from_pretrained(
        folder,
        config=deepcopy(config),
        dtype=dtype,
        device_map=placement.device_map(device),
        output_loading_info=True,
        **({"quantization_config": Int8Config()} if int8 else {}),
        **_LOCAL_ONLY,
    )
    # transformers fills missing weights with random numbers, and the model would talk nonsense.
    if missing := outcome["missing_keys"]:
        raise CaesuraError(
            f"{name} lacks weights that writing text needs, such as {min(missing)}; choose another model."
        )
    return network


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
