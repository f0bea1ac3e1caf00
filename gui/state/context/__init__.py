"""What a long chat keeps: pins, the note, the summary, and caches on disk."""
