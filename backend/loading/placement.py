"""Chooses a number format and a context length that suit a device."""

from typing import Any

import psutil
import torch

from backend.errors import NotEnoughMemoryError, WayOut

_DEFAULT_CONTEXT_CAP = 32_768
_UNLIMITED_CONTEXT = 1 << 20
# Families whose activations are known to overflow float16.
_NEEDS_WIDE_RANGE = ("gemma", "recurrent_gemma", "glm", "granite")


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    available = int(psutil.virtual_memory().available)
    return min(available, torch.mps.recommended_max_memory()) if device.type == "mps" else available


def room_for_weights(device: torch.device) -> int:
    """The rest is for the work of a step, and for other programs."""
    return int(0.9 * free_memory(device))


def float_formats(device: torch.device, config: Any, int8: bool) -> list[torch.dtype]:
    """The formats that the device runs correctly, fastest first."""
    narrow = torch.float32 if config.model_type.startswith(_NEEDS_WIDE_RANGE) else torch.float16
    if device.type == "cuda":
        has_bfloat16 = bool(torch.version.hip) or torch.cuda.get_device_capability(device)[0] >= 8
        return [torch.bfloat16 if has_bfloat16 else narrow]
    if device.type == "mps":
        return [torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else narrow]
    # Without instructions for it, bfloat16 reads a prompt several times slower than float32.
    return [torch.bfloat16] if cpu_has_bfloat16() and not int8 else [torch.float32, torch.bfloat16]


def cpu_has_bfloat16() -> bool:
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def too_large(name: str, needed: int, room: int, fits_in_int8: bool) -> NotEnoughMemoryError:
    advice = "switch int8 on" if fits_in_int8 else "close other programs or choose a smaller model"
    return NotEnoughMemoryError(
        f"{name} needs {needed / 1e9:.1f} GB of memory and {room / 1e9:.1f} GB is free; {advice}.",
        way_out=WayOut.USE_INT8 if fits_in_int8 else None,
    )


def longest_context(config: Any) -> int:
    text = config.get_text_config(decoder=True)
    rope = getattr(text, "rope_parameters", None) or {}
    # LongRoPE changes the encoding of every position at this length, which spoils a cache.
    if rope.get("rope_type") == "longrope" and rope.get("original_max_position_embeddings"):
        return int(rope["original_max_position_embeddings"])
    limits = (getattr(text, key, None) for key in ("max_position_embeddings", "max_seq_len"))
    return next((limit for limit in limits if isinstance(limit, int) and limit > 0), _UNLIMITED_CONTEXT)


def cache_bytes_per_token(config: Any, number_bytes: int) -> int:
    text = config.get_text_config(decoder=True)
    heads = getattr(text, "num_attention_heads", None) or 1
    head_size = getattr(text, "head_dim", None) or getattr(text, "hidden_size", 0) // heads
    key_heads = getattr(text, "num_key_value_heads", None) or heads
    return max(1, 2 * getattr(text, "num_hidden_layers", 1) * key_heads * head_size * number_bytes)


def default_context(config: Any, number_bytes: int, free_bytes: int) -> int:
    """As long as the model allows, with a full cache in at most half of the free memory."""
    fitting = max(512, free_bytes // 2 // cache_bytes_per_token(config, number_bytes) // 512 * 512)
    return min(longest_context(config), _DEFAULT_CONTEXT_CAP, fitting)


def cpu_prompt_step(weight_count: int) -> int:
    """Sized so that a step, and so a cancel, takes about the same time whatever the model."""
    return max(12, min(240, int(4e10 / weight_count) // 12 * 12))


def gpu_prompt_step(device: torch.device) -> int:
    """Long steps read the weights less often, and a small card needs short ones for a quick cancel."""
    return 512 * max(1, min(4, torch.cuda.get_device_properties(device).multi_processor_count // 26))
