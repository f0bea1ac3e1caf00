"""Reads the files that the user wants the model to see (docs/attachments.md)."""

from backend.documents.names import folder_of
from backend.documents.paths import Reading, read_path
from backend.documents.reading import AttachedFile, ScanError, read_attachment

__all__ = ["AttachedFile", "Reading", "ScanError", "folder_of", "read_attachment", "read_path"]
