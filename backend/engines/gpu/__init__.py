"""The engine for Llama-like models on one NVIDIA GPU (docs/gpu.md)."""
