"""Pictures and documents in a chat: reading them, showing them, and what of them the model gets."""
