"""Reads GGUF files: their header, and their tensors under transformers' names (docs/models.md)."""
