"""Checkpoints of about a billion random weights, one for each kind of architecture."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from backend.catalog.names import QUICK_START_MODEL
from benchmarks.common import folder_of

_POOL_SIZE = 1_000_003  # random numbers, which every matrix repeats; a prime, so that its rows differ
_SPREAD = 0.02
_MXFP4_EXPONENT = 120  # gives weights of about that spread

_TEXT = {"vocab_size": 49_152, "hidden_size": 2048, "num_attention_heads": 16, "num_key_value_heads": 4}
_DENSE = _TEXT | {"intermediate_size": 6144, "num_hidden_layers": 16, "head_dim": 128}
_SPARSE = _DENSE | {"num_hidden_layers": 4, "num_experts": 32, "moe_intermediate_size": 768}
_TOWER = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 16, "num_attention_heads": 16}
_QWEN_TOWER = {"hidden_size": 1024, "intermediate_size": 4096, "depth": 16, "out_hidden_size": 2048}
_GEMMA_4_E = {
    "hidden_size": 1536,
    "num_hidden_layers": 15,
    "num_kv_shared_layers": 5,
    "layer_types": (["sliding_attention"] * 4 + ["full_attention"]) * 3,
    "vocab_size_per_layer_input": 49_152,
}
_GEMMA_4_LARGE = {"hidden_size_per_layer_input": 0, "attention_k_eq_v": True, "num_global_key_value_heads": 2}
_GEMMA_4_EXPERTS = {"enable_moe_block": True, "top_k_experts": 8, "intermediate_size": 2112}


def _that_sees(kind: str, text: dict[str, Any], tower: dict[str, Any]) -> dict[str, Any]:
    return {"model_type": kind, "text_config": text, "vision_config": tower}


CONFIGS: dict[str, dict[str, Any]] = {
    "qwen3-moe": {"model_type": "qwen3_moe", **_SPARSE},
    "qwen3-vl": _that_sees("qwen3_vl", _DENSE, _QWEN_TOWER),
    "qwen3.5": _that_sees("qwen3_5", _DENSE | {"linear_num_value_heads": 16}, _QWEN_TOWER),
    "qwen3.5-moe": {"model_type": "qwen3_5_moe_text", **_SPARSE},
    "gemma3": _that_sees("gemma3", _DENSE | {"sliding_window": 512}, _TOWER),
    "gemma4-e": _that_sees("gemma4", _DENSE | _GEMMA_4_E, _TOWER),
    "gemma4-dense": {"model_type": "gemma4_text", **_DENSE, **_GEMMA_4_LARGE},
    "gemma4-moe": {"model_type": "gemma4_text", **_SPARSE, **_GEMMA_4_LARGE, **_GEMMA_4_EXPERTS},
    "gpt-oss": {
        "model_type": "gpt_oss",
        **_TEXT,
        "intermediate_size": 2048,
        "num_hidden_layers": 4,
        "num_local_experts": 32,
        "quantization_config": {"quant_method": "mxfp4"},
    },
    "lfm2": {
        "model_type": "lfm2",
        **_DENSE,
        "intermediate_size": 12_288,
        "full_attn_idxs": [2, 5, 8, 10, 12, 14],
    },
    "ministral3": _that_sees("mistral3", _DENSE | {"model_type": "ministral3"}, _TOWER),
    # For the reference engine.
    "olmoe": {
        "model_type": "olmoe",
        **_TEXT,
        "intermediate_size": 1024,
        "num_hidden_layers": 4,
        "num_experts": 32,
        "eos_token_id": 2,
    },
}


def write_checkpoint(name: str, folder: Path) -> None:
    """`name` is a key of `CONFIGS`. The model gets the tokenizer of the quick-start model."""
    import torch
    import transformers
    from safetensors.torch import save_file

    config = transformers.AutoConfig.for_model(**CONFIGS[name])
    sees = "vision_config" in CONFIGS[name]
    auto_class: Any = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    with torch.device("meta"):
        network = auto_class.from_config(config)

    torch.manual_seed(0)
    pool = (_SPREAD * torch.randn(_POOL_SIZE)).bfloat16()
    tensors: dict[str, Any] = {}
    for key, weight in network.state_dict().items():
        if key in network.all_tied_weights_keys:
            continue
        if "quantization_config" in CONFIGS[name] and key.endswith(
            ("experts.gate_up_proj", "experts.down_proj")
        ):
            tensors |= dict(_in_mxfp4(key, weight.shape, pool))
        else:
            tensors[key] = _filled(weight.shape, pool) if weight.ndim > 1 else pool.new_ones(weight.shape)

    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config.to_dict()))
    transformers.AutoTokenizer.from_pretrained(folder_of(QUICK_START_MODEL)).save_pretrained(folder)


def _filled(shape: tuple[int, ...], pool: Any) -> Any:
    count = math.prod(shape)
    whole_copies, rest = divmod(count, len(pool))
    filled = pool.new_empty(count)
    filled[: count - rest].view(whole_copies, len(pool)).copy_(pool)
    filled[count - rest :] = pool[:rest]
    return filled.view(shape)


def _in_mxfp4(key: str, shape: tuple[int, ...], pool: Any) -> Iterator[tuple[str, Any]]:
    import torch

    experts, columns, rows = shape
    blocks = (experts, rows, columns // 32)
    yield f"{key}_blocks", _filled((*blocks, 16), pool.view(torch.uint8))
    yield f"{key}_scales", torch.full(blocks, _MXFP4_EXPONENT, dtype=torch.uint8)
