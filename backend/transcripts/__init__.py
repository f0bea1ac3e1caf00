"""Chats as files: one module for each format (docs/saving.md)."""
