"""What a server's list of models says about each."""

from typing import Any

LONGEST_CONTEXT = 10_000_000
_SHORTEST_CONTEXT = 16


def context_of(model: dict[str, Any]) -> int:
    """The context length, under whichever name the server gives it, or 0 if it gives none."""
    details = model["meta"] if isinstance(model.get("meta"), dict) else {}
    stated = (
        model.get("max_model_len"),
        model.get("context_length"),
        details.get("n_ctx"),
        details.get("n_ctx_train"),
    )
    for length in stated:
        if isinstance(length, int) and length >= _SHORTEST_CONTEXT:
            return min(length, LONGEST_CONTEXT)
    return 0
