"""Plain data: chats, messages, settings and the events of a reply."""
