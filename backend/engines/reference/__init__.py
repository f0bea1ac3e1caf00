"""The engine that wraps transformers, and the int8 layers that it can run on."""
