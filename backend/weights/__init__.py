"""Reads a model's weights from safetensors and GGUF files, and stores them in the engines' formats."""
