"""What a server's list of models says about each."""

from typing import Any

LONGEST_CONTEXT = 10_000_000


def context_of(model: dict[str, Any]) -> int:
    details = model["meta"] if isinstance(model.get("meta"), dict) else {}
    stated = (
        model.get("max_model_len"),
        model.get("context_length"),
        details.get("n_ctx"),
        details.get("n_ctx_train"),
    )
    return next(
        (min(length, LONGEST_CONTEXT) for length in stated if isinstance(length, int) and length >= 16), 0
    )
