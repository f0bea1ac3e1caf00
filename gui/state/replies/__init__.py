"""The conversation in the open chat: the draft, sending it, the reply, and changes to messages."""
