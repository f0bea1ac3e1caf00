"""The families that the fast engines run. Each has a file here, and a line in this table."""

from importlib import import_module

from backend.architectures.family import Family

_MODULES = (
    "gemma",
    "gemma2",
    "gemma3",
    "granite",
    "llama",
    "mistral",
    "phi3",
    "qwen2",
    "qwen3",
    "seed_oss",
    "smollm3",
)

_ALL: list[Family] = [import_module(f"{__name__}.{module}").FAMILY for module in _MODULES]
FAMILIES = {family.model_type: family for family in _ALL}
GGUF_FAMILIES = {family.gguf.name: family for family in _ALL if family.gguf}
