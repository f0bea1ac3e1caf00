"""The files to read chats from: the one that the user chose, or those in it if it is a zip."""

import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from backend.files import MEGABYTE
from backend.transcripts.limits import (
    MAX_BYTES,
    MAX_PACKING_RATIO,
    MAX_RECORD_CHARACTERS,
    LimitError,
    check_file_size,
    check_record_size,
)
from backend.transcripts.report import Report
from backend.transcripts.table import DOCUMENT_READERS

_ZIP_SIGNATURE = b"PK\x03\x04"
# A service's export has its chats in these, beside the account's other data. OpenAI's privacy portal
# wraps the usual zip in another.
_SERVICE_EXPORT = re.compile(r"conversations(-\d+)?\.json|conversations[-_].*\.zip", re.IGNORECASE)
_DOCUMENT_SUFFIXES = [suffix for reader in DOCUMENT_READERS for suffix in reader.suffixes]
_TRANSCRIPT_SUFFIXES = (".json", ".jsonl", *_DOCUMENT_SUFFIXES)


@dataclass(frozen=True)
class Source:
    name: str  # within the zip; "" for the chosen file itself
    open: Callable[[], IO[bytes]]
    size: int
    # Its place in the whole import, which runs from 0 to 1.
    start: float = 0.0
    share: float = 1.0


def sources_in(path: Path, report: Report) -> Iterator[Source]:
    """Each can be opened only until the next is asked for."""
    chosen = _chosen_file(path)
    with chosen.open() as file:
        if file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE:
            yield from _Unpacker(chosen.size, report).sources(file, chosen)
            return
    check_file_size(chosen.size)
    yield chosen


def _chosen_file(path: Path) -> Source:
    with path.open("rb") as file:
        if file.seekable():
            return Source("", lambda: path.open("rb"), path.stat().st_size)
        piped = file.read(MAX_RECORD_CHARACTERS + 1)  # a pipe can be read only once
    check_record_size(len(piped))
    return Source("", partial(io.BytesIO, piped), len(piped))


class _Unpacker:
    """Holds a zip and the zips in it to one limit together."""

    def __init__(self, packed_size: int, report: Report) -> None:
        # A small zip may unpack to the size of one chat, however tightly it is packed.
        plausible_size = max(MAX_RECORD_CHARACTERS, MAX_PACKING_RATIO * packed_size)
        self._limit = min(plausible_size, MAX_BYTES)
        self._report = report
        self._transcript_bytes = 0
        self._zip_bytes = 0

    def sources(self, file: IO[bytes], outer: Source) -> Iterator[Source]:
        is_outermost = not outer.name
        with zipfile.ZipFile(file) as archive:
            members = self._wanted(archive, with_zips=is_outermost)
            self._check_size(members)
            for place, member in enumerate(members):
                share = outer.share / len(members)
                source = Source(
                    name=member.filename if is_outermost else f"{outer.name}/{member.filename}",
                    open=partial(archive.open, member),
                    size=member.file_size,
                    start=outer.start + place * share,
                    share=share,
                )
                if _suffix(member) == ".zip":
                    yield from self._inner_sources(source)
                else:
                    yield source

    def _inner_sources(self, inner: Source) -> Iterator[Source]:
        """Reads a zip inside the zip from a copy, since every seek back would unpack it from its start."""
        with tempfile.TemporaryFile() as copy:
            with inner.open() as member:
                shutil.copyfileobj(member, copy)
            if zipfile.is_zipfile(copy):
                yield from self.sources(copy, inner)
            else:
                self._report.add_problem(inner.name, "it could not be unpacked")

    def _wanted(self, archive: zipfile.ZipFile, with_zips: bool) -> list[zipfile.ZipInfo]:
        suffixes = (*_TRANSCRIPT_SUFFIXES, ".zip") if with_zips else _TRANSCRIPT_SUFFIXES
        files = [member for member in archive.infolist() if _is_visible_file(member)]
        readable = [member for member in files if _suffix(member) in suffixes]
        service_export = [member for member in readable if _SERVICE_EXPORT.fullmatch(_name(member))]
        if service_export:
            return service_export
        self._report.left_out["files"] += len(files) - len(readable)
        return readable

    def _check_size(self, members: list[zipfile.ZipInfo]) -> None:
        self._zip_bytes += sum(member.file_size for member in members if _suffix(member) == ".zip")
        self._transcript_bytes += sum(member.file_size for member in members if _suffix(member) != ".zip")
        size = max(self._zip_bytes, self._transcript_bytes)
        if size > self._limit:
            raise LimitError(f"unpacks to {size / MEGABYTE:,.0f} MB")


def _is_visible_file(member: zipfile.ZipInfo) -> bool:
    return not member.is_dir() and not _name(member).startswith(".")


def _name(member: zipfile.ZipInfo) -> str:
    """Some Windows programs separate folders with a backslash."""
    return PurePosixPath(member.filename.replace("\\", "/")).name


def _suffix(member: zipfile.ZipInfo) -> str:
    return PurePosixPath(member.filename).suffix.lower()
