"""Finds the passages of long documents that matter to a question."""
