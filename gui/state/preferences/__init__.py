"""What belongs to the app and not to a chat."""
