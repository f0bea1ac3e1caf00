"""Where the conversion cache keeps its files. The window uses this, so it imports neither torch nor NumPy."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from backend.files import cache_folder


def weights_folder() -> Path:
    return cache_folder() / "weights"


def converted_path(source: Path, revision: str) -> Path:
    """The name starts with a hash of the source's path, so that deleting a model can find its conversions."""
    source_hash = hashlib.sha256(bytes(source.resolve())).hexdigest()[:16]
    return weights_folder() / f"{source_hash}-{revision}.weights"


def all_conversions() -> list[Path]:
    return list(weights_folder().glob("*.weights"))


def conversions_of(source: Path) -> list[Path]:
    any_revision = converted_path(source, "*").name
    return list(weights_folder().glob(any_revision))


def remove_converted(sources: Iterable[Path]) -> None:
    for source in sources:
        for path in conversions_of(source):
            path.unlink(missing_ok=True)
