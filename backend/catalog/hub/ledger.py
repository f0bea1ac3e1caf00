"""Which files in a repository's cache folder Caesura fetched. Other programs keep theirs beside them."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from backend.files import write_text

if TYPE_CHECKING:
    from filelock import BaseFileLock

_FILE = "downloaded-by-caesura.json"
# A thread that holds a lock can take it again only through the same object, so each is kept here.
_locks: dict[Path, "BaseFileLock"] = {}


def repository_lock(repository: Path) -> "BaseFileLock":
    """Held, by one thread of one process, to change the folder. That thread may take it again.

    It lies with huggingface_hub's own locks, outside the folder, so that it outlasts a deletion.
    """
    from filelock import FileLock

    path = repository.parent / ".locks" / repository.name / "caesura.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    return _locks.setdefault(path, FileLock(path))


def fetched_in(repository: Path) -> dict[str, list[str]]:
    """For each model's name, paths within the repository."""
    with suppress(OSError, ValueError, AttributeError, TypeError):  # a damaged ledger counts as empty
        ledger = json.loads((repository / _FILE).read_bytes())
        return {name: list(map(str, paths)) for name, paths in ledger.items()}
    return {}


def note_fetched(repository: Path, name: str, paths: list[Path]) -> None:
    added = {path.relative_to(repository).as_posix() for path in paths}
    with repository_lock(repository):
        ledger = fetched_in(repository)
        ledger[name] = sorted(added.union(ledger.get(name, ())))
        write_text(repository / _FILE, json.dumps(ledger))


def remove_fetched(repository: Path, name: str) -> None:
    """A blob stays while another revision links to it, and the folder while it holds anything."""
    with repository_lock(repository):
        ledger = fetched_in(repository)
        listed = [repository / path for path in ledger.pop(name, ())]
        # Whatever the ledger says, nothing outside the repository is deleted.
        inside = repository.resolve()
        ours = {path for path in listed if path.parent.resolve().is_relative_to(inside)}

        others = [path for path in repository.glob("snapshots/**/*") if path.is_file() and path not in ours]
        needed_by_others = {path.resolve() for path in others}
        for path in ours:
            if path.is_symlink() or path.resolve() not in needed_by_others:
                path.unlink(missing_ok=True)

        if others or any(repository.glob("blobs/*")):
            write_text(repository / _FILE, json.dumps(ledger))
        else:
            shutil.rmtree(repository)
