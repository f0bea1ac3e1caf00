"""Finds models on the hub."""

from typing import Any

from huggingface_hub import constants, get_session
from huggingface_hub.utils import hf_raise_for_status

from backend.errors import CaesuraError
from backend.models.download import explain, hub_headers
from backend.models.library.catalog import Listing

_DETAILS = ["safetensors", "gguf", "cardData", "downloads", "gated"]


def search_hub(query: str) -> list[Listing]:
    """The most downloaded first."""
    wanted: dict[str, Any] = {
        "search": query,
        "pipeline_tag": "text-generation",
        "sort": "downloads",
        "limit": 30,
        "expand": _DETAILS,
    }
    try:
        answer = get_session().get(
            f"{constants.ENDPOINT}/api/models", params=wanted, headers=hub_headers(), timeout=15
        )
        hf_raise_for_status(answer)
        return [_listing(model) for model in answer.json()]
    except Exception as error:  # the HTTP client, and so its errors, differ between hub versions
        refused = getattr(getattr(error, "response", None), "status_code", 0) in (401, 403, 404)
        text = "The hub does not answer searches from here; type a model's id instead."
        raise CaesuraError(text if refused else explain(error, "the search")) from error


def _listing(model: dict[str, Any]) -> Listing:
    weights = model.get("safetensors") or model.get("gguf") or {}
    source = f"{model.get('downloads') or 0:,} downloads" + " · gated" * bool(model.get("gated"))
    licence = str((model.get("cardData") or {}).get("license") or "")
    return Listing(
        model["id"],
        model["id"],
        source,
        weights.get("total") or 0,
        0,
        weights.get("context_length") or 0,
        licence,
    )
