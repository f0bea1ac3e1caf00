"""The few words by which the window names a model and says where it runs."""

import re

from backend.catalog.ollama import ollama_name
from backend.loading.info import ModelInfo


def short_name(name: str) -> str:
    """The last part of a hub id, a path, or "address#model"."""
    last_part = re.split(r"[\\/#]", name.rstrip("\\/"))[-1]
    if last_part.startswith("sha256-"):  # Ollama names its files by their hash
        return ollama_name(name) or last_part
    if last_part.endswith(".gguf"):
        file_name = last_part.rpartition(":")[2]  # on the hub, it follows the repository and a colon
        return file_name.removesuffix(".gguf")
    return last_part


def describe_size(size: int) -> str:
    """Fine enough to tell the quantisations of a small model apart."""
    megabytes = max(1, round(size / 1e6))
    return f"{megabytes} MB" if megabytes < 1000 else f"{size / 1e9:.1f} GB"


def describe_placement(info: ModelInfo) -> str:
    if not info.server:
        return f"{info.weight_format} · {info.device.upper()}"
    if info.leaves_computer:
        return f"Sends text to {info.server}"
    return f"Server at {info.server}"
