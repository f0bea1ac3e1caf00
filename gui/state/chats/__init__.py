"""The list of chats, the open one, and changes to it."""
