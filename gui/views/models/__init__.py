"""Choosing, fetching and setting up models."""
