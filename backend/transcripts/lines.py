"""Gathers the chats of formats that give each message a line of its own."""

from collections.abc import Iterator
from typing import Any

from backend.transcripts.apps import llama_cpp, message_lists, sillytavern
from backend.transcripts.json_records import Entry
from backend.transcripts.limits import MAX_RECORD_CHARACTERS, record_too_large
from backend.transcripts.values import Record


def with_lines_gathered(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Gives the lines of each chat as one record, and every other entry as it is."""
    chat: _Lines | None = None
    for place, record in entries:
        if not _is_line(record):
            yield place, record
            continue
        if chat and _begins_another(record, chat.lines[-1]):
            yield chat.entry()
            chat = None
        chat = chat or _Lines(place)
        chat.add(record)
    if chat:
        yield chat.entry()


def _is_line(record: Any) -> bool:
    return isinstance(record, dict) and (
        llama_cpp.is_line(record) or sillytavern.is_line(record) or message_lists.is_message(record)
    )


def _begins_another(line: Record, previous: Record) -> bool:
    if llama_cpp.is_line(line) or llama_cpp.is_line(previous):
        return not llama_cpp.continues(line, previous)
    return sillytavern.is_header(line)


class _Lines:
    def __init__(self, place: str) -> None:
        self.lines: list[Record] = []
        self._place = place
        self._size = 0

    def add(self, line: Record) -> None:
        self._size += len(str(line))
        if self._size > MAX_RECORD_CHARACTERS:
            raise record_too_large()
        self.lines.append(line)

    def entry(self) -> Entry:
        is_session = llama_cpp.is_line(self.lines[0])
        record = llama_cpp.from_lines(self.lines) if is_session else {"messages": self.lines}
        return f"the chat from {self._place}", record
