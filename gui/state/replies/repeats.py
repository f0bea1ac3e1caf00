"""The phrases that a reply repeats, from itself or from the replies before it."""

from functools import lru_cache
from itertools import takewhile

from backend import Chat, Message
from backend.generation.repetition.highlights import repeated_spans

_COMPARED_REPLIES = 50
_COMPARED_CHARACTERS = 50_000  # of the reply, and of the earlier ones together


def repeats_in(shown_text: str, reply: Message, chat: Chat) -> list[tuple[int, int]]:
    """The start and end of each repeated phrase in `shown_text`, which is the reply as it is rendered."""
    return _repeated_spans(shown_text[:_COMPARED_CHARACTERS], _earlier_texts(reply, chat))


def _earlier_texts(reply: Message, chat: Chat) -> tuple[str, ...]:
    """The texts of the replies before this one, the latest first, as far as the limits allow."""
    before = takewhile(lambda message: message is not reply, chat.messages)
    replies = [message for message in before if message.role == "assistant"]
    texts = []
    room = _COMPARED_CHARACTERS
    for earlier in reversed(replies[-_COMPARED_REPLIES:]):
        text = earlier.text[:room]
        texts.append(text)
        room -= len(text)
    return tuple(texts)


@lru_cache(maxsize=32)  # every reply on screen asks again whenever anything changes
def _repeated_spans(text: str, earlier: tuple[str, ...]) -> list[tuple[int, int]]:
    return repeated_spans(text, list(earlier))
