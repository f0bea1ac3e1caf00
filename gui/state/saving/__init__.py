"""Keeps every change safe in the store."""
