"""Dynamic int8 quantisation for any transformers model (docs/models.md)."""
