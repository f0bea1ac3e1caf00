"""The draft, sending it, and the reply that is being written."""
