"""Where a message is typed, and the notices above it."""
