"""Finds models on the hub."""

from contextlib import closing
from typing import Any

from huggingface_hub.errors import HfHubHTTPError

from backend.catalog.hub.client import NO_ACCESS_STATUSES, Hub
from backend.catalog.judgement.on_hub import is_gguf_repository, judge_summary
from backend.catalog.listing import Listing, judged
from backend.errors import CaesuraError

_DETAILS = ["cardData", "config", "downloads", "gated", "gguf", "pipeline_tag", "safetensors", "siblings"]
# Many chat models also see or hear. The hub filters by one task only, so the results are sifted here.
_CHAT_TASKS = ("text-generation", "image-text-to-text", "any-to-any")
_ASKED_FOR = 100
_SHOWN = 30
_LONGEST_WAIT = 2  # seconds, for a busy hub


def search_hub(query: str) -> list[Listing]:
    """The most downloaded first."""
    with closing(Hub(longest_wait=_LONGEST_WAIT)) as hub:
        try:
            found = hub.ask("models", search=query, sort="downloads", limit=_ASKED_FOR, expand=_DETAILS)
            listings = [_listing(summary) for summary in found if _may_chat(summary)]
            return listings[:_SHOWN]
        except CaesuraError:
            raise
        except Exception as error:  # the HTTP client, and so its errors, differ between hub versions
            if isinstance(error, HfHubHTTPError) and error.response.status_code in NO_ACCESS_STATUSES:
                raise CaesuraError(
                    "The hub does not answer searches from here; type a model's id instead."
                ) from error
            raise hub.explain(error, "the search") from error


def _may_chat(summary: dict[str, Any]) -> bool:
    if summary.get("pipeline_tag"):
        return summary["pipeline_tag"] in _CHAT_TASKS
    # Conversions and fine-tunes often name no task.
    heads = str((summary.get("config") or {}).get("architectures"))
    return is_gguf_repository(summary) or "CausalLM" in heads


def _listing(summary: dict[str, Any]) -> Listing:
    name = summary["id"]
    source = f"{summary.get('downloads') or 0:,} downloads"
    if summary.get("gated"):
        source += " · gated"
    listing = Listing(
        name,
        name,
        source,
        context=(summary.get("gguf") or {}).get("context_length") or 0,
        licence=str((summary.get("cardData") or {}).get("license") or ""),
    )
    return judged(listing, lambda: judge_summary(summary, name))
