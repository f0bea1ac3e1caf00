"""The files of a model in transformers' layout."""

from contextlib import AbstractContextManager
from copy import deepcopy
from pathlib import Path
from typing import Any

import transformers

from backend.catalog.judgement.kinds import unknown_kind
from backend.catalog.judgement.limits import check_sizes
from backend.catalog.judgement.quantised import UNPACKED_ON_LOADING, quantisation_of
from backend.catalog.judgement.tokenizer_files import names_own_code, tokenizer_settings
from backend.errors import brief, is_out_of_memory
from backend.refusal import CannotRunError
from backend.weights.checkpoint import Checkpoint, open_safetensors
from backend.weights.folder import read_json, read_json_if_there, weight_files
from backend.windows_runtime import runtime_advice

_LOCAL_ONLY = {"local_files_only": True, "trust_remote_code": False}
_TOKENIZER_JSON_FILES = ("tokenizer.json", "vocab.json", "special_tokens_map.json", "added_tokens.json")


class FolderFiles:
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
            config = transformers.AutoConfig.from_pretrained(self._folder, **_LOCAL_ONLY)
        except Exception as error:  # each family fails in its own way
            if _is_the_computers_fault(error):
                raise
            raise self._unusable("config", error, "correct its config.json") from error

        if quantisation_of(stored) in UNPACKED_ON_LOADING and stored.get("quantization_config"):
            # On a recent GPU transformers would keep such weights packed, and fetch kernels to run them.
            config.quantization_config["dequantize"] = True
        text_config = config.get_text_config(decoder=True)
        if getattr(text_config, "is_heterogeneous", False):
            # Its head size differs from layer to layer, so transformers refuses to give one for the whole
            # model. The usual one will do to estimate a cache.
            text_config.allow_global_per_layer_attribute_access = True
        return config

    def tokenizer(self) -> Any:
        try:
            return transformers.AutoTokenizer.from_pretrained(self._folder, **_LOCAL_ONLY)
        except Exception as error:  # the tokenizers package raises no narrower type
            if _is_the_computers_fault(error):
                raise
            raise self._tokenizer_refusal(error) from error

    def generation_config(self) -> dict[str, Any]:
        return read_json_if_there(self._folder / "generation_config.json", self._name)

    def open_checkpoint(self) -> AbstractContextManager[Checkpoint]:
        return open_safetensors(self.weight_paths)

    def read_network(self, config: Any, **options: Any) -> Any:
        return transformers.AutoModelForCausalLM.from_pretrained(
            self._folder, config=deepcopy(config), **options, **_LOCAL_ONLY
        )

    def _tokenizer_refusal(self, error: Exception) -> CannotRunError:
        if names_own_code(tokenizer_settings(self._folder, self._name)):
            return CannotRunError(
                "Needs its own code",
                f"{self._name} has a tokenizer that needs code from its own repository, "
                "which Caesura never runs; choose another model, or a GGUF file of this one.",
            )
        # A damaged file is refused as it is read, with the advice to download it again.
        for file in _TOKENIZER_JSON_FILES:
            read_json_if_there(self._folder / file, self._name)
        return self._unusable("tokenizer", error, "update transformers and tokenizers")

    def _unusable(self, part: str, error: Exception, remedy: str) -> CannotRunError:
        detail = brief(error.__cause__ or error)  # a failed validation says what is wrong only in its cause
        return CannotRunError(
            "Cannot be built",
            f"{self._name} could not be loaded, as it has a {part} that transformers cannot use ({detail}); "
            f"{remedy}, or choose another model.",
        )


def _is_the_computers_fault(error: Exception) -> bool:
    """`guarded_load` has its own sentences for these."""
    return is_out_of_memory(error) or bool(runtime_advice(error))
