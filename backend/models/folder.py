"""What can be told about a model from its files alone, before torch is imported."""

import json
from pathlib import Path
from typing import Any

from backend.errors import CaesuraError
from backend.files import read_text

LOCAL_ONLY = {"local_files_only": True, "trust_remote_code": False}
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_TOKENIZER_PATTERNS = ("tokenizer.json", "vocab.*", "*.model", "tekken.json")
_ENCODER_HEADS = ("ForMaskedLM", "Classification", "ForQuestionAnswering", "ForPreTraining")


def cannot_chat(name: str) -> CaesuraError:
    return CaesuraError(
        f"{name} is not a causal language model, so it cannot write replies; "
        "choose a chat or text-generation model."
    )


def read_json(path: Path, name: str) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path, max_megabytes=50))
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise CaesuraError(f"The {path.name} of {name} is damaged; download the model again.")
    return content


def check_config(folder: Path, name: str) -> None:
    if not (folder / "config.json").is_file():
        raise CaesuraError(
            f"{name} is not a transformers model, as it has no config.json; "
            "choose one that has a config.json and safetensors weights, or a GGUF file."
        )
    config = read_json(folder / "config.json", name)
    architectures = config.get("architectures") or []
    is_encoder = architectures and all(str(kind).endswith(_ENCODER_HEADS) for kind in architectures)
    if is_encoder or config.get("is_encoder_decoder"):
        raise cannot_chat(name)


def weight_files(folder: Path, name: str) -> list[str]:
    """The files that hold the weights. The shards that an index names need not exist yet."""
    for single in WEIGHT_FILES:
        if (folder / single).is_file():
            return [single]
        if (index := folder / f"{single}.index.json").is_file():
            return sorted({str(shard) for shard in read_json(index, name).get("weight_map", {}).values()})
    return []


def missing_part(folder: Path, name: str) -> str | None:
    weights = weight_files(folder, name)
    if not weights:
        return "weights"
    if not any(any(folder.glob(pattern)) for pattern in _TOKENIZER_PATTERNS):
        return "tokenizer"
    return next((shard for shard in weights if not (folder / shard).is_file()), None)


def check_folder(folder: Path, name: str) -> None:
    check_config(folder, name)
    if part := missing_part(folder, name):
        raise CaesuraError(f"{name} lacks its {part}; download the model again, or choose another one.")
