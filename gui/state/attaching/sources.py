"""What a reply's model was given of the documents before it."""

from collections.abc import Iterable
from typing import NamedTuple

from backend import Finished, Message
from backend.chat.context import left_out
from backend.chat.events import Passage
from gui.state.attaching.bundles import describe_files


class Cited(NamedTuple):
    document: str
    passage: Passage
    number: int  # among those of its document, from 1

    @property
    def place(self) -> str:
        first = self.passage.first_page
        last = self.passage.last_page
        if first is None:
            return f"passage {self.number}"
        return f"p. {first}" if last in (None, first) else f"pp. {first}–{last}"


class Sources(NamedTuple):
    text: str = ""  # empty if there were no documents
    passages: tuple[Cited, ...] = ()


def sources_of(ending: Finished | None, earlier: Iterable[tuple[int, Message]]) -> Sources:
    """`earlier` are the messages with documents before the reply, each with its place on the branch."""
    if ending is None or not (ending.excerpts or ending.prompt_tokens):  # imported, or it never began
        return Sources()
    in_parts = [excerpts.document for excerpts in ending.excerpts if excerpts.passages]
    unseen = [excerpts.document for excerpts in ending.excerpts if not excerpts.passages]
    whole: list[str] = []
    not_whole = {*in_parts, *unseen}
    dropped = set(left_out(ending))
    for place, message in earlier:
        names = [file.name for file in message.attachments if file.name not in not_whole]
        (unseen if place in dropped else whole).extend(names)

    groups = {"all": whole, "only parts": in_parts, "nothing": unseen}
    clauses = [
        f"{share} of {describe_files(dict.fromkeys(names))}" for share, names in groups.items() if names
    ]
    passages = tuple(
        Cited(excerpts.document, passage, number)
        for excerpts in ending.excerpts
        for number, passage in enumerate(excerpts.passages, 1)
    )
    return Sources(f"The model saw {'; '.join(clauses)}." if clauses else "", passages)
