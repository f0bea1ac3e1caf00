"""The stop editor."""
