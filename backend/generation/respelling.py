"""A model does not always write a text in the tokens that its tokenizer would choose.

Encoding its reply afresh for the next turn would then miss the cache from the first such word on.
"""

from collections.abc import Sequence

from backend.generation.vocabulary import Vocabulary

_LONGEST_STRETCH = 32


def spelled_as_cached(prompt: list[int], cached: Sequence[int], vocabulary: Vocabulary) -> list[int]:
    """The same text, in the cache's tokens for as far as the cache has that text."""
    held = wanted = 0
    while held < len(cached) and wanted < len(prompt):
        if cached[held] == prompt[wanted]:
            held = held + 1
            wanted = wanted + 1
        elif held and (sizes := _same_text(cached, held, prompt, wanted, vocabulary)):
            held = held + sizes[0]
            wanted = wanted + sizes[1]
        else:
            break
    return [*cached[:held], *prompt[wanted:]]


def _same_text(
    cached: Sequence[int], held: int, prompt: Sequence[int], wanted: int, vocabulary: Vocabulary
) -> tuple[int, int] | None:
    """How many tokens of each spell one stretch of text."""
    anchor, ours, theirs = cached[held - 1], 1, 1  # without a token before, a leading space may not decode
    while ours + theirs < _LONGEST_STRETCH and held + ours <= len(cached) and wanted + theirs <= len(prompt):
        stretches = cached[held : held + ours], prompt[wanted : wanted + theirs]
        if any(stretch[-1] in vocabulary.control for stretch in stretches):
            return None  # such a token and its spelling as text are not the same thing
        old, new = (vocabulary.decode([anchor, *stretch]) for stretch in stretches)
        if old == new and "\ufffd" not in old:
            return ours, theirs
        if len(old) < len(new) or (len(old) == len(new) and old.endswith("\ufffd")):
            ours += 1
        else:
            theirs += 1
    return None
