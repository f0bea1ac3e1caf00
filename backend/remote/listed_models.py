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


def may_see(model: dict[str, Any]) -> bool:
    """False only if the entry says that the model takes no pictures. vLLM's and Ollama's say nothing."""
    match model:
        case {"architecture": {"input_modalities": list(modalities)}}:
            return "image" in modalities
        case {"capabilities": {"vision": bool(sees)}}:
            return sees
        case {"owned_by": "llamacpp", "capabilities": list(capabilities)}:
            return "multimodal" in capabilities
    return True


def entries_in(listing: dict[str, Any]) -> list[dict[str, Any]]:
    """llama-server has a second list, and gives each model's capabilities only there."""
    entries = {model["id"]: model for model in listing["data"] or () if isinstance(model["id"], str)}
    second_list = listing.get("models")
    for other in second_list if isinstance(second_list, list) else ():
        match other:
            case {"model": str(model_id), "capabilities": capabilities} if model_id in entries:
                entries[model_id].setdefault("capabilities", capabilities)
    return list(entries.values())
