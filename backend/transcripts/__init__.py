"""Chats as files (docs/transcripts.md). Each format is one module, and `table.py` lists them."""
