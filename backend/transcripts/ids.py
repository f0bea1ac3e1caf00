"""Ids that come from the content, so that reading a file again gives the same ones."""

import hashlib

_ID_LENGTH = 32


def digest(*values: object) -> str:
    """An id that is the same whenever the values are. Stores hold such ids, so the recipe never changes."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:_ID_LENGTH]
