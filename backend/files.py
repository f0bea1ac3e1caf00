"""Where Caesura keeps things, and the one way it reads and writes a user's files."""

import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from backend.errors import CaesuraError, brief

if TYPE_CHECKING:
    from platformdirs import PlatformDirs

_UNICODE_ENCODINGS = (
    "ascii",
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "utf_32_le",
    "utf_32_be",
)
# Those that editors and spreadsheets still save in. Each further one would only be another wrong guess.
# Windows-1250 and 1257 are left out, since the detector takes the far commoner 1252 for them half the time.
_LEGACY_ENCODINGS = {
    "cp874": "Windows-874 (Thai)",
    "cp932": "Shift JIS (Japanese)",
    "cp949": "Windows-949 (Korean)",
    "cp950": "Big5 (Traditional Chinese)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1252": "Windows-1252 (Western European)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "euc_jp": "EUC-JP (Japanese)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "koi8_r": "KOI8-R (Russian)",
}


@dataclass(frozen=True)
class DecodedText:
    text: str
    encoding: str  # as Python's codecs name it
    source: str

    @property
    def note(self) -> str:
        """A sentence for the user, or "" for Unicode. Any other encoding is a guess."""
        if self.encoding not in _LEGACY_ENCODINGS:
            return ""
        name = _LEGACY_ENCODINGS[self.encoding]
        return f"{self.source} was read as {name}; if letters look wrong, save it as UTF-8."


def data_folder() -> Path:
    if override := os.environ.get("CAESURA_HOME"):
        return Path(override).expanduser()
    return _platform_folders().user_data_path


def cache_folder() -> Path:
    """Holds only what can be made again, so it is safe to delete."""
    return _platform_folders().user_cache_path


def _platform_folders() -> "PlatformDirs":
    # Imported only now, so that the GPU checks run on a bare torch and transformers image.
    from platformdirs import PlatformDirs

    return PlatformDirs("Caesura", appauthor=False)


def read_bytes(path: Path, max_megabytes: int | None, first: int = 0) -> bytes:
    """The whole file, or with no limit its `first` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(first if max_megabytes is None else max_megabytes * 1_000_000 + 1)
    except OSError as error:
        raise unreadable(path, error) from error
    if max_megabytes is not None and len(data) > max_megabytes * 1_000_000:
        raise too_large(path.name, max_megabytes)
    return data


def too_large(name: str, max_megabytes: int) -> CaesuraError:
    return CaesuraError(f"{name} is over the limit of {max_megabytes} MB; choose a smaller file.")


def unreadable(path: Path, error: OSError) -> CaesuraError:
    return CaesuraError(f"{path} could not be read ({brief(error)}); check the path.")


def read_decoded(path: Path, max_megabytes: int) -> DecodedText:
    return decode(read_bytes(path, max_megabytes), path.name)


def decode(data: bytes, source: str) -> DecodedText:
    """The one place where bytes become text. It has no byte order mark. `source` is for messages."""
    # Imported only now: the window's launch does not need it, and the GPU checks' image lacks it.
    from charset_normalizer import from_bytes

    # By default it rejects text that is mostly symbols, as a stop list is, and obeys any `charset=` that
    # a chat happens to quote.
    matches = from_bytes(
        data,
        threshold=math.inf,
        preemptive_behaviour=False,
        cp_isolation=[*_UNICODE_ENCODINGS, *_LEGACY_ENCODINGS],
    )
    # Its ranking favours what looks like prose, but the UTF-8 that we write must read back exactly.
    # UTF-16 without a byte order mark can be valid UTF-8 too, but has a NUL in its first letter.
    utf_8 = (match for match in matches if "utf_8" in match.could_be_from_charset and b"\0" not in data[:2])
    match = next(utf_8, matches.best())
    if match is None:
        raise CaesuraError(f"{source} is not text; choose a text file.")
    return DecodedText(str(match), match.encoding, source)


def write_text(path: Path, text: str | Iterable[str]) -> None:
    write_bytes(path, map(str.encode, [text] if isinstance(text, str) else text))


def write_bytes(path: Path, parts: Iterable[bytes]) -> None:
    """Replaces the file in one step, so a failure leaves the old one as it was. It is private."""
    with writing_errors(path):
        if path.is_char_device() or path.is_fifo():
            with path.open("wb") as stream:
                stream.writelines(parts)
            return
        target = path.resolve()
        handle, temporary = tempfile.mkstemp(dir=target.parent, prefix=".caesura-")
        try:
            with os.fdopen(handle, "wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(handle)
            Path(temporary).replace(target)
        finally:
            Path(temporary).unlink(missing_ok=True)


@contextmanager
def writing_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CaesuraError(f"{path} could not be written ({brief(error)}); save it elsewhere.") from error


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which shells and clipboards let in and no file or tokenizer accepts."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
