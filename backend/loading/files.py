"""A model's files, in either of the two forms that they come in."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import transformers

from backend.catalog.judgement.kinds import unknown_kind
from backend.catalog.judgement.limits import check_sizes
from backend.catalog.judgement.quantised import UNPACKED_ON_LOADING, quantisation_of
from backend.catalog.judgement.tokenizer_files import names_own_code, tokenizer_settings
from backend.engines.checkpoint import Checkpoint, open_checkpoint
from backend.errors import brief, is_out_of_memory
from backend.refusal import CannotRunError
from backend.weights.folder import LOCAL_ONLY, read_json, weight_files
from backend.weights.gguf.header import parts_of, read_header
from backend.windows_runtime import runtime_advice


class FolderFiles:
    label = ""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = name
        self.weight_paths = [folder / file for file in weight_files(folder, name)]

    def config(self) -> Any:
        stored = read_json(self._folder / "config.json", self._name)
        check_sizes(stored, self._name)
        if stored.get("model_type") not in transformers.CONFIG_MAPPING:
            raise unknown_kind(stored, self._name)
        try:
            config = transformers.AutoConfig.from_pretrained(self._folder, **LOCAL_ONLY)
        except Exception as error:  # each family fails in its own way
            if _is_the_computers_fault(error):
                raise
            raise self._unusable("config", error, "correct its config.json") from error
        if quantisation_of(stored) in UNPACKED_ON_LOADING and stored.get("quantization_config"):
            # On a recent GPU transformers would keep them packed, and fetch kernels from the hub to run them.
            config.quantization_config["dequantize"] = True
        text = config.get_text_config(decoder=True)
        if getattr(text, "is_heterogeneous", False):
            # Gemma 4's head size differs from layer to layer. The usual one will do to estimate a cache.
            text.allow_global_per_layer_attribute_access = True
        return config

    def tokenizer(self) -> Any:
        try:
            return transformers.AutoTokenizer.from_pretrained(self._folder, **LOCAL_ONLY)
        except Exception as error:  # the tokenizers package raises no narrower type
            if _is_the_computers_fault(error):
                raise
            raise self._tokenizer_refusal(error) from error

    def _tokenizer_refusal(self, error: Exception) -> CannotRunError:
        if names_own_code(tokenizer_settings(self._folder, self._name)):
            return CannotRunError(
                "Needs its own code",
                f"{self._name} has a tokenizer that needs code from its own repository, "
                "which Caesura never runs; choose another model, or a GGUF file of this one.",
            )
        for file in ("tokenizer.json", "vocab.json", "special_tokens_map.json", "added_tokens.json"):
            if (self._folder / file).is_file():
                read_json(self._folder / file, self._name)  # raises if damaged, which a download does cure
        return self._unusable("tokenizer", error, "update transformers and tokenizers")

    def _unusable(self, part: str, error: Exception, way_out: str) -> CannotRunError:
        detail = brief(error.__cause__ or error)  # a failed validation says what is wrong only in its cause
        return CannotRunError(
            "Cannot be built",
            f"{self._name} could not be loaded, as it has a {part} that transformers cannot use ({detail}); "
            f"{way_out}, or choose another model.",
        )

    def generation_config(self) -> dict[str, Any]:
        path = self._folder / "generation_config.json"
        return read_json(path, self._name) if path.is_file() else {}

    def open_checkpoint(self) -> AbstractContextManager[Checkpoint]:
        return open_checkpoint(self.weight_paths)

    def read_network(self, config: Any, **options: Any) -> Any:
        read = transformers.AutoModelForCausalLM.from_pretrained
        return read(self._folder, config=deepcopy(config), **options, **LOCAL_ONLY)


def _is_the_computers_fault(error: Exception) -> bool:
    """The loader has its own sentences for these."""
    return is_out_of_memory(error) or bool(runtime_advice(error))


class GgufFiles:
    """The gguf package is imported only for such a model."""

    def __init__(self, path: Path, name: str) -> None:
        self._header = read_header(path)
        self._name = name
        self.weight_paths = parts_of(path)

    def config(self) -> Any:
        from backend.loading.gguf_config import read_config

        return read_config(self._header, self._name)

    def tokenizer(self) -> Any:
        from backend.loading.gguf_tokenizer import read_tokenizer

        return read_tokenizer(self._header, self._name)

    def generation_config(self) -> dict[str, Any]:
        from backend.loading.gguf_config import generation_config

        return generation_config(self._header)

    @contextmanager
    def open_checkpoint(self) -> Iterator[Checkpoint]:
        yield Checkpoint([self._tensors()])

    def read_network(self, config: Any, **options: Any) -> Any:
        tensors = self._tensors()
        kind = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
        weights = {name: tensors.get_tensor(name) for name in tensors.keys()}  # noqa: SIM118
        return kind.from_pretrained(None, config=deepcopy(config), state_dict=weights, **options)

    def _tensors(self) -> Any:
        from backend.weights.gguf.tensors import GgufTensors

        return GgufTensors(self._header)


ModelFiles = FolderFiles | GgufFiles


def files_at(path: Path, name: str) -> ModelFiles:
    return GgufFiles(path, name) if path.is_file() else FolderFiles(path, name)
