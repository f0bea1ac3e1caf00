"""Engines turn tokens into logits. They know nothing of text."""
