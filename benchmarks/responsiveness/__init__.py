"""How the window holds up under long replies, long chats and many chats. It needs a display."""
