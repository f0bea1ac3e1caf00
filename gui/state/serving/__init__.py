"""Serving the model to other programs."""
