"""Reads a file that the user wants the model to see (docs/attachments.md)."""

from backend.documents.reading import AttachedFile, read_attachment

__all__ = ["AttachedFile", "read_attachment"]
