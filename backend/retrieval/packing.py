"""Fills the room in a prompt with the best passages."""

from collections.abc import Callable, Iterable
from functools import cache

from backend.chat.events import Excerpts
from backend.retrieval.collection import Collection

_MOST_MISFITS = 3  # passages that are too long for the room that is left, before the choice ends


def packed(
    collection: Collection, numbers: Iterable[int], tokens: int, count_tokens: Callable[[str], int]
) -> tuple[Excerpts, ...]:
    """`numbers` come best first. Neighbours share one heading, so each choice is measured as a whole."""
    count_once = cache(count_tokens)
    chosen: list[int] = []
    texts = set()
    misfits = 0
    for number in numbers:
        text = collection.text_of(number).strip()
        if text in texts and not {number - 1, number + 1} <= set(chosen):  # a repeat only serves to join two
            continue
        if sum(count_once(f"{quoted}\n\n") for quoted in collection.quoted([*chosen, number])) <= tokens:
            chosen.append(number)
            texts.add(text)
        else:
            misfits += 1
            if misfits == _MOST_MISFITS:
                break
    return collection.excerpts(chosen)
