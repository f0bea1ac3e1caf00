"""Tool servers: which there are, which run, which a chat uses, and the call that is running."""
