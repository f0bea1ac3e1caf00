"""Where Caesura keeps things, and the one way it reads and writes a user's files."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from backend.errors import CaesuraError, brief

if TYPE_CHECKING:
    from platformdirs import PlatformDirs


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
        raise CaesuraError(f"{path.name} is over the limit of {max_megabytes} MB; choose a smaller file.")
    return data


def unreadable(path: Path, error: OSError) -> CaesuraError:
    return CaesuraError(f"{path} could not be read ({brief(error)}); check the path.")


def read_text(path: Path, max_megabytes: int) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, without its byte order mark."""
    return decode_text(read_bytes(path, max_megabytes), path.name)


def decode_text(data: bytes, source: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise not_unicode(source) from error


def not_unicode(source: str) -> CaesuraError:
    return CaesuraError(f"{source} is not Unicode text; save it as UTF-8 and try again.")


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
