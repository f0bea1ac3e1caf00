"""What the families share in turning a GGUF file's metadata into a transformers config."""
