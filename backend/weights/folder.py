"""Reads the files of a model in transformers' layout, without torch."""

import json
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

from backend.files import read_bytes, unreadable
from backend.refusal import CannotRunError, damaged, impossible_value, quoted

LOCAL_ONLY = {"local_files_only": True, "trust_remote_code": False}
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
TOKENIZER_PATTERNS = ("tokenizer.json", "vocab.*", "*.model", "tekken.json")
_LARGEST_JSON_MEGABYTES = 50
_LARGEST_HEADER = 25_000_000  # bytes, which list some 200,000 tensors
_ZIP_END = b"PK\x05\x06"  # torch saves a zip archive, whose last record starts so
_LFS_POINTER = b"version https://git-lfs"


class StoredTensor(NamedTuple):
    shape: tuple[int, ...]
    dtype: str


def read_json(path: Path, name: str) -> dict[str, Any]:
    try:
        content = json.loads(read_bytes(path, _LARGEST_JSON_MEGABYTES))
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise damaged(name, f"its {path.name} is damaged")
    return content


def weight_files(folder: Path, name: str) -> list[str]:
    """The files that hold the weights. The shards that an index names need not exist yet."""
    for single in WEIGHT_FILES:
        if (folder / single).is_file():
            return [single]
        index = folder / f"{single}.index.json"
        if index.is_file():
            shard_of_tensor = read_json(index, name).get("weight_map")
            if not (shard_of_tensor and isinstance(shard_of_tensor, dict)):
                raise damaged(name, f"its {index.name} lists no weights")
            return sorted(set(map(str, shard_of_tensor.values())))
    return []


def is_complete(folder: Path, name: str) -> bool:
    """Tells a finished download from one that was cut off."""
    weights = weight_files(folder, name)
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in TOKENIZER_PATTERNS)
    has_weights = bool(weights) and all((folder / file).is_file() for file in weights)
    return (folder / "config.json").is_file() and has_tokenizer and has_weights


def check_is_whole(path: Path, name: str) -> None:
    """Looks only at the two ends of the file, so that listing many models stays quick."""
    try:
        with path.open("rb") as file:
            start = file.read(len(_LFS_POINTER))
            file.seek(max(0, file.seek(0, os.SEEK_END) - 256))
            end = file.read()
    except FileNotFoundError:
        raise CannotRunError(
            "Incomplete", f"{name} lacks its {quoted(path.name)}; download the model again."
        ) from None
    except OSError as error:
        raise unreadable(path, error) from error
    if start == _LFS_POINTER:
        raise CannotRunError(
            "Git LFS pointers",
            f"The {path.name} of {name} is only a Git LFS pointer; run `git lfs pull` in its folder.",
        )
    is_cut_json = path.suffix == ".json" and not end.rstrip().endswith(b"}")
    is_cut_zip = path.suffix == ".bin" and start.startswith(b"PK") and _ZIP_END not in end
    if is_cut_json or is_cut_zip:
        raise damaged(name, f"its {path.name} is cut short")


def stored_tensors(path: Path, name: str) -> dict[str, StoredTensor]:
    """From a safetensors header. The library's own reader would import an array package."""
    broken = damaged(name, f"its {path.name} is cut short or damaged")
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        data_bytes = path.stat().st_size - 8 - header_bytes
        if data_bytes < 0:
            raise broken
        if header_bytes > _LARGEST_HEADER:
            raise impossible_value(name, f"the length of the header in {path.name}", header_bytes)
        header = file.read(header_bytes)
    try:
        entries = json.loads(header)
        entries.pop("__metadata__", None)
        end = max((entry["data_offsets"][1] for entry in entries.values()), default=0)
        tensors = {
            key: StoredTensor(tuple(map(int, entry["shape"])), str(entry["dtype"]))
            for key, entry in entries.items()
        }
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise broken from error
    if end != data_bytes:
        raise broken
    for key, tensor in tensors.items():
        # No format packs more than eight numbers into a byte.
        if len(tensor.shape) > 8 or math.prod(tensor.shape) > 8 * data_bytes:
            raise impossible_value(name, f"the shape of {key}", tensor.shape)
    return tensors
