"""Which files in a repository's cache folder Caesura fetched. Other programs keep theirs beside them."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from backend.files import write_text

_FILE = "downloaded-by-caesura.json"


def fetched_in(repository: Path) -> dict[str, list[str]]:
    """For each model's name, paths within the repository."""
    with suppress(OSError, ValueError, AttributeError, TypeError):
        return {
            name: list(map(str, paths))
            for name, paths in json.loads((repository / _FILE).read_bytes()).items()
        }
    return {}


def note_fetched(repository: Path, name: str, paths: list[Path]) -> None:
    ledger, added = fetched_in(repository), (path.relative_to(repository).as_posix() for path in paths)
    write_text(repository / _FILE, json.dumps(ledger | {name: sorted({*ledger.get(name, ()), *added})}))


def remove_fetched(repository: Path, name: str) -> None:
    """A blob stays while another revision links to it, and the folder while it holds anything."""
    ledger, inside = fetched_in(repository), repository.resolve()
    listed = (repository / path for path in ledger.pop(name))
    ours = {path for path in listed if path.parent.resolve().is_relative_to(inside)}
    others = [path for path in repository.glob("snapshots/**/*") if path.is_file() and path not in ours]
    needed = {path.resolve() for path in others}
    for path in ours:
        if path.is_symlink() or path.resolve() not in needed:
            path.unlink(missing_ok=True)
    if others or any(repository.glob("blobs/*")):
        write_text(repository / _FILE, json.dumps(ledger))
    else:
        shutil.rmtree(repository)
