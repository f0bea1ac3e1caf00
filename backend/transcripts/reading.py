"""Reads chats from a file of any format that we know, telling the format from the content."""

import io
import json
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

from backend.chat.chat import Chat
from backend.errors import CaesuraError, brief
from backend.files import not_unicode, unreadable
from backend.transcripts import caesura_json, json_records
from backend.transcripts.apps import (
    chatgpt,
    claude,
    llama_cpp,
    lm_studio,
    message_lists,
    open_webui,
    sillytavern,
)
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.documents import html, markdown, plain_text, sections
from backend.transcripts.limits import (
    MAX_BYTES,
    MAX_PACKING_RATIO,
    MAX_RECORD_CHARACTERS,
    LimitError,
    record_too_large,
)

_APPS = (chatgpt, claude, open_webui, llama_cpp, lm_studio, sillytavern, message_lists)
_WRAPPERS = ("chats", "conversations", "data", "items")
_NAMED_PROBLEMS = 20
_KNOWN = "choose a Caesura transcript, or an export from ChatGPT, Claude or another chat app"


@dataclass
class Report:
    """What could not be brought along."""

    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    problem_count: int = 0

    def add_problem(self, place: str, cause: object) -> None:
        self.problem_count += 1
        if len(self.problems) < _NAMED_PROBLEMS:
            self.problems.append(f"{place}: {str(cause)[:200]}")

    def sentences(self) -> list[str]:
        counts = [
            f"{count:,} {what if count > 1 else what[:-1]}" for what, count in self.left_out.items() if count
        ]
        lines = [f"Left out: {', '.join(counts)}."] * bool(counts) + [
            f"Skipped {problem}." for problem in self.problems
        ]
        more = self.problem_count - len(self.problems)
        return [*lines, f"Skipped {more:,} more."] if more else lines


class TranscriptReader:
    """Iterate it for the chats, one at a time. A file that gives none raises `CaesuraError`."""

    def __init__(self, path: Path) -> None:
        self.path, self.report = path, Report()
        self.share_done = 0.0
        self._part = 0, 1
        self._member, self._is_not_unicode = "", False

    def __iter__(self) -> Iterator[Chat]:
        name, found = self.path.name, False
        try:
            for chat in self._chats():
                found = True
                yield chat
        except LimitError as limit:
            raise CaesuraError(
                f"{name} {limit}, which is past the limit; split it or export it again."
            ) from limit
        except UnicodeError as error:
            raise not_unicode(name) from error
        except (
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
            EOFError,
            NotImplementedError,
            RuntimeError,
        ) as error:
            raise CaesuraError(
                f"{name} could not be unpacked ({brief(error)}); download it again."
            ) from error
        except OSError as error:
            raise unreadable(self.path, error) from error
        if not found and self._is_not_unicode:
            raise not_unicode(name)
        if not found:
            why = f" ({self.report.problems[0]})" if self.report.problems else ""
            raise CaesuraError(f"{name} holds no chat that Caesura can read{why}; {_KNOWN}.")

    def _chats(self) -> Iterator[Chat]:
        with self.path.open("rb") as file:
            start = file.read(4)
            # A pipe can be read only once.
            piped = None if file.seekable() else start + file.read(MAX_RECORD_CHARACTERS + 1)
        if piped is not None:
            if len(piped) > MAX_RECORD_CHARACTERS:
                raise record_too_large()
            yield from self._read_file(partial(io.BytesIO, piped), len(piped))
        elif start.startswith(b"PK\x03\x04"):
            yield from self._read_zip()
        elif (size := self.path.stat().st_size) > MAX_BYTES:
            raise LimitError(f"is over {MAX_BYTES // 10**9} GB")
        else:
            yield from self._read_file(lambda: self.path.open("rb"), size)

    def _read_zip(self) -> Iterator[Chat]:
        with zipfile.ZipFile(self.path) as archive:

            def named(pattern: str) -> list[zipfile.ZipInfo]:
                return [
                    m
                    for m in archive.infolist()
                    if re.fullmatch(pattern, PurePosixPath(m.filename).name.lower())
                ]

            members = named(r"conversations(-\d+)?\.json") or named(r"[^.].*\.(jsonl?|md|txt|html)")
            size = sum(member.file_size for member in members)
            packed = sum(member.compress_size for member in members)
            if size > MAX_BYTES or size > max(MAX_RECORD_CHARACTERS, MAX_PACKING_RATIO * packed):
                raise LimitError(f"unpacks to {size / 1e6:,.0f} MB")
            for done, member in enumerate(members):
                self._part, self._member = (done, len(members)), f"{member.filename}, " * (len(members) > 1)
                try:
                    yield from self._read_file(partial(archive.open, member), member.file_size)
                except UnicodeError:
                    self.report.add_problem(member.filename, "it is not UTF-8 text")

    def _read_file(self, open_bytes: Callable[[], IO[bytes]], size: int) -> Iterator[Chat]:
        with open_bytes() as file:
            encoding, opened = json.detect_encoding(file.read(4)), [file]

        def open_text(errors: str = "surrogateescape") -> TextIO:
            """A stray byte costs only the record that holds it."""
            opened[0] = open_bytes()
            return io.TextIOWrapper(opened[0], encoding, errors)

        with open_text() as text:
            start = text.read(4096).lstrip()
        if start.startswith(("[", "{")):
            chats = self._from_entries(json_records.entries(open_text))
        else:
            document = html if start.startswith("<") else markdown if start.startswith("#") else plain_text
            chats = self._from_document(document.read, partial(open_text, "strict"))
        for chat in chats:
            share = 1 if opened[0].closed else opened[0].tell() / max(1, size)
            self.share_done = (self._part[0] + share) / self._part[1]
            yield chat

    def _from_document(
        self, read: Callable[[TextIO], Iterator[sections.Section]], open_text: Callable[[], TextIO]
    ) -> Iterator[Chat]:
        with open_text() as text:
            for number, builder in enumerate(sections.builders_from(read(text)), 1):
                yield from self._guarded(f"chat {number:,}", partial(self._built, builder))

    def _from_entries(self, entries: Iterator[json_records.Entry]) -> Iterator[Chat]:
        """Messages that stand alone, as in SillyTavern's files, make up one chat."""
        loose: list[dict[str, Any]] = []
        loose_size = 0
        for place, record in entries:
            if isinstance(record, dict) and (sillytavern.is_line(record) or message_lists.is_message(record)):
                loose.append(record)
                if (loose_size := loose_size + len(str(record))) > MAX_RECORD_CHARACTERS:
                    raise record_too_large()
            else:
                yield from self._from_record(place, record)
        if loose:
            yield from self._from_record("the list of messages", {"messages": loose})

    def _from_record(self, place: str, record: Any) -> Iterator[Chat]:
        record = {"messages": record} if isinstance(record, list) else record
        if not isinstance(record, dict):
            self._is_not_unicode |= isinstance(record, UnicodeError)
            self.report.add_problem(
                self._member + place, record if isinstance(record, ValueError) else "it is no chat"
            )
        elif caesura_json.matches(record):
            for plain in caesura_json.chats_in(record, self.path.name):
                yield from self._guarded(place, partial(caesura_json.from_plain, plain))
        elif app := next((app for app in _APPS if app.matches(record)), None):
            yield from self._guarded(place, partial(self._read_with, app.read, record))
        elif inner := next((record[key] for key in _WRAPPERS if isinstance(record.get(key), list)), None):
            for number, item in enumerate(inner, 1):
                yield from self._from_record(f"record {number:,}", item)
        else:
            self.report.add_problem(self._member + place, "it has no messages")

    def _read_with(self, read: Callable[[Any, ChatBuilder], None], record: dict[str, Any]) -> Chat:
        read(record, builder := ChatBuilder())
        return self._built(builder)

    def _built(self, builder: ChatBuilder) -> Chat:
        chat = builder.build()
        self.report.left_out += builder.left_out
        return chat

    def _guarded(self, place: str, read: Callable[[], Chat]) -> Iterator[Chat]:
        try:
            chat = read()
        except ValueError as error:
            self.report.add_problem(self._member + place, error)
        else:
            yield chat
