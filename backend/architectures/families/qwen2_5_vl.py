"""Qwen2.5-VL's text model is Qwen2. Text has the same position on each of its RoPE's three axes."""

from dataclasses import replace

from backend.architectures.families import qwen2

FAMILY = replace(qwen2.FAMILY, model_type="qwen2_5_vl_text", gguf=None)
