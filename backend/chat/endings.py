"""Why a reply ended, in the words that the window, the command line and transcripts share."""

from backend.chat.events import Finished, FinishReason
from backend.stops.keyword import StopHit
from backend.stops.notation import visible

_PLAIN_ENDINGS = {
    FinishReason.END_OF_TURN: "End of turn",
    FinishReason.TOOL_CALLS: "Asked for a tool",
    FinishReason.LENGTH: "Reached the reply length",
    FinishReason.CONTEXT_FULL: "The context is full",
    FinishReason.CANCELLED: "Stopped by you",
}


def describe_ending(ending: Finished | None) -> str:
    if ending is None:
        return "Interrupted"
    if ending.hit:
        return _describe_hit(ending.hit)
    if ending.reason is FinishReason.NO_WAY_ROUND and ending.detours:
        return f"Found no way round “{visible(ending.detours[-1].matched)}”"
    return _PLAIN_ENDINGS.get(ending.reason) or ending.error or "Ended early"


def _describe_hit(hit: StopHit) -> str:
    keyword = visible(hit.keyword.text)
    matched = visible(hit.matched)
    if keyword == matched:
        return f"Stopped at “{matched}”"
    return f"Stopped at “{matched}” by “{keyword}”"


def describe_steering(ending: Finished) -> str:
    """Empty if the reply never went back from an avoided phrase."""
    if not ending.avoided:
        return ""
    return "Steered once" if ending.avoided == 1 else f"Steered {ending.avoided:,} times"


def describe_dropped(count: int) -> str:
    if count == 1:
        return "The oldest message no longer fits in the context, so this reply is made without it."
    return f"The {count} oldest messages no longer fit in the context, so this reply is made without them."
