"""Dynamic int8 quantisation for any transformers model (docs/int8.md)."""
