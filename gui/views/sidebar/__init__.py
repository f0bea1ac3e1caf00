"""The left panel: the list of chats, and search."""
