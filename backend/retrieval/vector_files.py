"""Keeps the passages' vectors on disk: one file for each document and embedding model.

A file is the SHA-256 of a *recipe* and the rest, and then the vectors as float16. The recipe says how they
were made, so a file from other rules reads as damaged, and is made again like one.
"""

import hashlib
import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from backend.errors import CaesuraError
from backend.files import MEGABYTE, data_folder, write_bytes

MOST_MEGABYTES = 200
WIDTH = 384  # of both models' vectors

_CHECKSUM_BYTES = 32


def indexes_folder() -> Path:
    return data_folder() / "indexes"


def path_of(digest: str, model_label: str) -> Path:
    return indexes_folder() / f"{digest}.{model_label}.vectors"


def read(path: Path, recipe: bytes) -> NDArray[np.float16]:
    """Those of the document's first passages, or of all. There are none if the file is missing or damaged."""
    data = b""
    with suppress(OSError):
        data = path.read_bytes()
    checksum, rows = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    is_intact = checksum == hashlib.sha256(recipe + rows).digest()
    return np.frombuffer(rows if is_intact else b"", "<f2").reshape(-1, WIDTH)


def write(path: Path, recipe: bytes, vectors: NDArray[np.float16]) -> None:
    """A full disk is no error here: the vectors are still in memory, and can be made again."""
    rows = vectors.astype("<f2").tobytes()
    with suppress(OSError, CaesuraError):
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_bytes(path, [hashlib.sha256(recipe + rows).digest(), rows])
        _delete_past_limit()


def note_use(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


def keep_only(digests: Container[str]) -> None:
    for path in indexes_folder().glob("*.vectors"):
        if path.name.partition(".")[0] not in digests:
            with suppress(OSError):
                path.unlink()


def _delete_past_limit() -> None:
    """Those that were used longest ago go first."""
    files = [(path.stat(), path) for path in indexes_folder().glob("*.vectors")]
    total = 0
    for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns, reverse=True):
        total += status.st_size
        if total > MOST_MEGABYTES * MEGABYTE:
            path.unlink()
