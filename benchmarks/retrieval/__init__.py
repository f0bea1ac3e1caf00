"""Measures how long documents are read and searched (docs/long-documents.md)."""
