"""What a reply was given of long documents, in the words that the command line and transcripts share."""

from collections.abc import Sequence

from backend.chat.chat import one_line
from backend.chat.events import Excerpts, Passage

_MOST_NAMED = 3  # of the documents that gave nothing, as a folder can have hundreds


def describe_excerpts(excerpts: Sequence[Excerpts]) -> list[str]:
    """A sentence for each document that gave only parts, and one for all that gave none."""
    sentences = [_describe_given(each) for each in excerpts if each.passages and not each.is_whole]
    unused = [one_line(each.document) for each in excerpts if not each.passages]
    if len(unused) > _MOST_NAMED:
        sentences.append(f"The model was given nothing of {len(unused):,} files that do not fit.")
    elif unused:
        sentences.append(f"The model was given nothing of {' or '.join(unused)}, for lack of room.")
    return sentences


def _describe_given(excerpts: Excerpts) -> str:
    count = len(excerpts.passages)
    passages = "1 passage" if count == 1 else f"{count:,} passages"
    sentence = f"The model was given only {passages} of {one_line(excerpts.document)}"
    pages = list(dict.fromkeys(_pages_of(each) for each in excerpts.passages if each.first_page is not None))
    if not pages:
        return f"{sentence}."
    noun = "page" if len(pages) == 1 and pages[0].isdecimal() else "pages"
    return f"{sentence}, from {noun} {', '.join(pages)}."


def _pages_of(passage: Passage) -> str:
    if passage.last_page in (None, passage.first_page):
        return str(passage.first_page)
    return f"{passage.first_page} to {passage.last_page}"
