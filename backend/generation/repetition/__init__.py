"""Keeps the model from repeating itself without harming what must be copied (docs/repetition.md)."""
