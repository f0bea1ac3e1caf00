"""The families that the fast engines run. Each has a file here, and a line in this table."""

from importlib import import_module

from backend.architectures.family import Family

_MODULES = (
    "ernie4_5",
    "ernie4_5_moe",
    "gemma",
    "gemma2",
    "gemma3",
    "gemma4",
    "gemma4_unified",
    "glm",
    "glm4",
    "glm4_moe",
    "gpt_oss",
    "granite",
    "granitemoe",
    "granitemoehybrid",
    "granitemoeshared",
    "lfm2",
    "lfm2_moe",
    "lfm3",
    "llama",
    "mellum",
    "ministral",
    "ministral3",
    "mistral",
    "mixtral",
    "phi3",
    "qwen2",
    "qwen2_5_vl",
    "qwen2_moe",
    "qwen2_vl",
    "qwen3",
    "qwen3_5",
    "qwen3_5_moe",
    "qwen3_moe",
    "qwen3_next",
    "qwen3_vl",
    "qwen3_vl_moe",
    "seed_oss",
    "smollm3",
)

_ALL: list[Family] = [import_module(f"{__name__}.{module}").FAMILY for module in _MODULES]
FAMILIES = {family.model_type: family for family in _ALL}
# For each `general.architecture`, the families whose GGUF files can have it.
GGUF_FAMILIES: dict[str, list[Family]] = {}
for _family in _ALL:
    for _name in _family.gguf.names if _family.gguf else ():
        GGUF_FAMILIES.setdefault(_name, []).append(_family)
