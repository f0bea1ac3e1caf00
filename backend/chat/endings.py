"""Why a reply ended, in the words that the window, the command line and transcripts share."""

from backend.chat.events import Finished, FinishReason
from backend.stops.notation import visible

_PLAIN_ENDINGS = {
    FinishReason.END_OF_TURN: "End of turn",
    FinishReason.LENGTH: "Reached the reply length",
    FinishReason.CONTEXT_FULL: "The context is full",
    FinishReason.CANCELLED: "Stopped by you",
}


def describe_ending(ending: Finished | None) -> str:
    if ending is None:
        return "Interrupted"
    if ending.hit:
        keyword = visible(ending.hit.keyword.text)
        matched = visible(ending.hit.matched)
        return f"Stopped at “{matched}”" + (f" by “{keyword}”" if keyword != matched else "")
    return _PLAIN_ENDINGS.get(ending.reason) or ending.error or "Ended early"


def describe_dropped(count: int) -> str:
    subject = "oldest message no longer fits" if count == 1 else f"{count} oldest messages no longer fit"
    return f"The {subject} in the context, so this reply is made without {'it' if count == 1 else 'them'}."
