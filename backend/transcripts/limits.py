"""What a transcript file may not exceed (docs/transcripts.md)."""

MAX_BYTES = 2_000_000_000  # of a file, or of the transcripts in a zip once unpacked
MAX_RECORD_CHARACTERS = 50_000_000
MAX_DEPTH = 800  # LibreChat's nested export takes two levels for each message
MAX_PACKING_RATIO = 500


class LimitError(Exception):
    """Its message follows the file's name."""


def nested_too_deeply() -> LimitError:
    return LimitError(f"is nested over {MAX_DEPTH} levels deep")


def record_too_large() -> LimitError:
    return LimitError(f"has a chat of over {MAX_RECORD_CHARACTERS // 1_000_000} million characters")
