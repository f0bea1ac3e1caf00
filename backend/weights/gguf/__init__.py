"""GGUF files, presented as a config, a tokenizer and a checkpoint (docs/models.md)."""
