"""Reads chats from a file of any format that we know, telling the format from the content."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO

from backend.chat.chat import Chat
from backend.errors import CaesuraError, brief
from backend.files import decode, unreadable
from backend.transcripts import caesura_json, json_records
from backend.transcripts.apps import (
    chatgpt,
    claude,
    deepseek,
    librechat,
    llama_cpp,
    lm_studio,
    message_lists,
    open_webui,
    sillytavern,
)
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.documents import html, markdown, plain_text, sections
from backend.transcripts.limits import LimitError, nested_too_deeply
from backend.transcripts.lines import with_lines_gathered
from backend.transcripts.report import Report
from backend.transcripts.sources import Source, sources_in

# The first that matches reads a record. DeepSeek's has the outline of ChatGPT's.
_APPS = (deepseek, chatgpt, claude, open_webui, llama_cpp, librechat, lm_studio, sillytavern, message_lists)
_WRAPPERS = ("chats", "conversations", "data", "items")
_KNOWN = "choose a Caesura transcript, or an export from ChatGPT, Claude or another chat app"
# zipfile raises the last two for an unknown way of packing, and for a password.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, RuntimeError)
_SAMPLE_BYTES = 4_000_000


class TranscriptReader:
    """Iterate it for the chats, one at a time. A file that gives none raises `CaesuraError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = Report()
        self.share_done = 0.0
        self._member = ""  # the name in the zip of the file that is being read
        self._to_download: list[str] = []

    def __iter__(self) -> Iterator[Chat]:
        name = self.path.name
        found = False
        try:
            for source in sources_in(self.path, self.report):
                for chat in self._from_source(source):
                    found = True
                    yield chat
        except (LimitError, RecursionError) as error:
            limit = error if isinstance(error, LimitError) else nested_too_deeply()
            raise CaesuraError(
                f"{name} {limit}, which is past the limit; split it or export it again."
            ) from error
        except (*_ZIP_ERRORS, UnicodeError) as error:  # the last for a member's name
            raise CaesuraError(
                f"{name} could not be unpacked ({brief(error)}); download it again."
            ) from error
        except OSError as error:
            raise unreadable(self.path, error) from error
        if not found:
            raise self._nothing_found()

    def _nothing_found(self) -> CaesuraError:
        name = self.path.name
        if self._to_download:
            return CaesuraError(
                f"{name} only lists the parts of an export; "
                f"download {' and '.join(self._to_download)} from the link in this file, and import that."
            )
        if self.path.is_file() and not self.path.stat().st_size:
            return CaesuraError(f"{name} holds no chat, as it is empty; export or download it again.")
        why = f" ({self.report.problems[0]})" if self.report.problems else ""
        return CaesuraError(f"{name} holds no chat that Caesura can read{why}; {_KNOWN}.")

    def _from_source(self, source: Source) -> Iterator[Chat]:
        self._member = source.name
        problems_before = self.report.problem_count
        found = False
        try:
            for chat in self._decoded_chats(source):
                found = True
                yield chat
        except UnicodeError:
            self.report.add_problem(source.name or "the rest", json_records.MIXED_ENCODINGS)
        if source.name and not found and self.report.problem_count == problems_before:
            self.report.add_problem(source.name, "it holds no chat")

    def _decoded_chats(self, source: Source) -> Iterator[Chat]:
        with source.open() as file:
            sample = decode(_sample_of(file), source.name or self.path.name)
        # What follows a sample in ASCII is taken as UTF-8, whose byte order mark is no part of the text.
        encoding = "utf_8_sig" if sample.encoding in ("ascii", "utf_8") else sample.encoding

        def open_text(errors: str) -> TextIO:
            nonlocal file
            file = source.open()
            return io.TextIOWrapper(file, encoding, errors)

        start = sample.text.lstrip()
        if start.startswith(("[", "{")):
            # A stray byte costs only the record that holds it.
            chats = self._from_entries(json_records.entries(partial(open_text, "surrogateescape")))
        else:
            document = html if start.startswith("<") else markdown if start.startswith("#") else plain_text
            chats = self._from_document(document.read, partial(open_text, "strict"))
        note = sample.note
        for chat in chats:
            if note:  # only for a file that gives a chat
                self.report.encoding_notes.append(note)
                note = ""
            share_read = 1 if file.closed else file.tell() / max(1, source.size)
            self.share_done = source.start + source.share * share_read
            yield chat

    def _from_document(
        self, read: Callable[[TextIO], Iterator[sections.Section]], open_text: Callable[[], TextIO]
    ) -> Iterator[Chat]:
        with open_text() as text:
            for number, builder in enumerate(sections.builders_from(read(text)), 1):
                yield from self._guarded(f"chat {number:,}", partial(self._built, builder))

    def _from_entries(self, entries: Iterator[json_records.Entry]) -> Iterator[Chat]:
        for place, record in with_lines_gathered(entries):
            yield from self._from_record(place, record)

    def _from_record(self, place: str, record: Any) -> Iterator[Chat]:
        record = {"messages": record} if isinstance(record, list) else record
        if not isinstance(record, dict):
            self._skip(place, record if isinstance(record, ValueError) else "it is no chat")
        elif caesura_json.matches(record):
            for plain in caesura_json.chats_in(record, self.path.name):
                yield from self._guarded(place, partial(caesura_json.read_chat, plain))
        elif app := next((app for app in _APPS if app.matches(record)), None):
            yield from self._guarded(place, partial(self._read_with, app.read, record))
        elif inner := next((record[key] for key in _WRAPPERS if isinstance(record.get(key), list)), None):
            for number, item in enumerate(inner, 1):
                yield from self._from_record(f"record {number:,}", item)
        else:
            self._to_download = claude.files_to_download(record) or self._to_download
            self._skip(place, "it has no messages")

    def _read_with(self, read: Callable[[Any, ChatBuilder], None], record: dict[str, Any]) -> Chat:
        builder = ChatBuilder()
        read(record, builder)
        return self._built(builder)

    def _built(self, builder: ChatBuilder) -> Chat:
        chat = builder.build()
        self.report.left_out += builder.left_out
        return chat

    def _guarded(self, place: str, read: Callable[[], Chat]) -> Iterator[Chat]:
        try:
            chat = read()
        except ValueError as error:
            self._skip(place, error)
        else:
            yield chat

    def _skip(self, place: str, cause: object) -> None:
        self.report.add_problem(f"{self._member}, {place}" if self._member else place, cause)


def _sample_of(file: IO[bytes]) -> bytes:
    """The start of a file that may be too large to hold, without a character that is cut in two."""
    data = file.read(_SAMPLE_BYTES)
    is_broken_off_json = data.lstrip().startswith((b"[", b"{")) and not data[-1:].isascii()
    if len(data) < _SAMPLE_BYTES and not is_broken_off_json:
        return data
    # In every encoding, a character ends with four aligned bytes that are all below 128.
    ends = (end for end in range(len(data) // 4 * 4, 0, -4) if data[end - 4 : end].isascii())
    return data[: next(ends, len(data))]
