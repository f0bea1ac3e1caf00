"""The SQLite store of chats and preferences (docs/saving.md)."""
