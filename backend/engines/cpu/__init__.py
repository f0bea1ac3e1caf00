"""The CPU engine for Llama-like models: a whole step runs in compiled code (docs/engines.md)."""
