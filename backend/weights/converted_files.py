"""Where converted weights are kept. The window uses this too, so it imports no torch."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from backend.files import cache_folder


def weights_folder() -> Path:
    return cache_folder() / "weights"


def converted_path(source: Path, revision: str) -> Path:
    """The name starts with a mark of the source, so that deleting a model can find its conversions."""
    mark = hashlib.sha256(bytes(source.resolve())).hexdigest()[:16]
    return weights_folder() / f"{mark}-{revision}.weights"


def remove_converted(sources: Iterable[Path]) -> None:
    for source in sources:
        for path in weights_folder().glob(converted_path(source, "*").name):
            path.unlink(missing_ok=True)
