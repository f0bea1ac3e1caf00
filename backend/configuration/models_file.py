"""What the user has set up about models. The window and the command line share it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from backend.errors import CaesuraError, brief
from backend.files import data_folder, read_bytes, write_text, writing_errors

_VERSION = 1
_LONGEST_WAIT = 10  # seconds, for another writer


@dataclass
class Library:
    version: int = _VERSION
    download_folder: str = ""  # empty for the Hugging Face cache
    folders: list[str] = field(default_factory=list)
    servers: list[str] = field(default_factory=list)
    templates: dict[str, str] = field(default_factory=dict)
    in_keyring: list[str] = field(default_factory=list)  # asking it for anything else could raise a prompt

    def caches(self) -> list[Path]:
        """Folders that may have the hub's layout. Downloads go to the first."""
        from huggingface_hub import constants

        return [
            Path(folder)
            for folder in dict.fromkeys([self.download_folder, constants.HF_HUB_CACHE, *self.folders])
            if folder
        ]


def _path() -> Path:
    return data_folder() / "models.json"


def read_library() -> Library:
    if not (path := _path()).is_file():
        return Library()
    import msgspec

    try:
        stored = json.loads(read_bytes(path, max_megabytes=50))
        if stored.get("version", _VERSION) > _VERSION:
            raise CaesuraError(f"{path} was saved by a newer Caesura; update Caesura.")
        return msgspec.convert(stored, Library)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise CaesuraError(
            f"{path} is damaged ({brief(error)}); correct it, or delete it and add your folders again."
        ) from error


@contextmanager
def changing_library() -> Iterator[Library]:
    """Other writers, in any thread or process, wait for the block to end, so keep it short."""
    from filelock import FileLock, Timeout

    path = _path()
    lock = FileLock(path.with_suffix(".lock"))
    with writing_errors(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=_LONGEST_WAIT)
        except Timeout:
            raise CaesuraError(f"Another Caesura is changing {path}; close it and try again.") from None
    try:
        library = read_library()
        yield library
        write_text(path, json.dumps(asdict(library), indent=2) + "\n")
    finally:
        lock.release()
