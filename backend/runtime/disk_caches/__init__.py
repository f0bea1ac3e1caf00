"""Keeps chats' caches on disk, so that a long chat need not be read again after a restart."""
