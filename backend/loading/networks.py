"""Which of transformers' networks the reference engine builds for a config."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

from backend.architectures.spellings import TEXT_PREFIXES
from backend.architectures.wrappers import WRAPPERS
from backend.catalog.judgement.quantised import quantisation_of, stays_quantised
from backend.refusal import cannot_chat


@dataclass(frozen=True)
class NetworkRecipe:
    auto_class: Any
    config: Any
    # Patterns of stored names, and their replacements.
    renamings: dict[str, str] = field(default_factory=dict)

    def without_storage(self) -> Any:
        with torch.device("meta"):
            return self.auto_class.from_config(deepcopy(self.config), trust_remote_code=False)

    def read(self, folder: Path, **options: Any) -> Any:
        if self.renamings:
            options["key_mapping"] = self.renamings
        return self.auto_class.from_pretrained(folder, config=deepcopy(self.config), **options)


def recipe_for(config: Any, name: str) -> NetworkRecipe:
    """Of a model that also sees or hears, only the text model is built, where transformers has that alone."""
    is_wrapper = config.model_type in WRAPPERS
    # Another tool's quantisation lists its layers under their names in the whole model.
    may_rename = not stays_quantised(quantisation_of(config.to_dict()))
    if is_wrapper and may_rename and _is_causal(config.text_config):
        return _text_model_alone(config)
    if _is_causal(config):
        return NetworkRecipe(transformers.AutoModelForCausalLM, config)
    if is_wrapper:
        return NetworkRecipe(transformers.AutoModelForImageTextToText, config)
    raise cannot_chat(name)


def _text_model_alone(config: Any) -> NetworkRecipe:
    text_config = deepcopy(config.text_config)
    if getattr(config, "quantization_config", None):
        text_config.quantization_config = config.quantization_config
    renamings = {f"^{re.escape(stored)}": usual for stored, usual in TEXT_PREFIXES.items()}
    return NetworkRecipe(transformers.AutoModelForCausalLM, text_config, renamings)


def _is_causal(config: Any) -> bool:
    kind = type(config)
    is_encoder = kind in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    return kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not is_encoder
