"""Keeps converted weights on disk, so that loading a model again only maps a file."""

import hashlib
import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from backend.engines.cpu.weights import LAYOUT_VERSION, Bytes, Layout
from backend.files import cache_folder

MAX_BYTES = 20_000_000_000
_DISK_TO_LEAVE = 2_000_000_000
_ABANDONED_SECONDS = 3600


def weights_folder() -> Path:
    return cache_folder() / "weights"


def load_converted(layout: Layout, sources: list[Path], convert: Callable[[], Iterator[Bytes]]) -> Bytes:
    """Where the disk cannot take the file, the weights are converted into memory instead."""
    path = weights_folder() / f"{_revision(layout, sources)}.weights"
    with suppress(OSError):
        if not (path.is_file() and path.stat().st_size == layout.size):
            _write(path, layout.size, convert)
        with suppress(OSError):
            path.touch()  # the time of last use decides what is evicted
        with path.open("rb") as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    memory, filled = np.frombuffer(mmap.mmap(-1, layout.size), np.uint8), 0
    for slab in convert():
        memory[filled : filled + len(slab)] = slab
        filled += len(slab)
    return memory


def _revision(layout: Layout, sources: list[Path]) -> str:
    """A file from the hub resolves to the hash of its content; a local one is known by its time."""
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in sources]
    return hashlib.sha256(repr((LAYOUT_VERSION, layout.int8, layout.weights, files)).encode()).hexdigest()[
        :32
    ]


def _write(path: Path, size: int, convert: Callable[[], Iterator[Bytes]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if size > MAX_BYTES:
        raise OSError("over the cache's limit")
    _make_room(path.parent, size)
    if shutil.disk_usage(path.parent).free < size + _DISK_TO_LEAVE:
        raise OSError("the disk is nearly full")
    handle, temporary = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.writelines(slab.data for slab in convert())
            file.flush()
            os.fsync(handle)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _make_room(folder: Path, size: int) -> None:
    for partial in folder.glob("*.partial"):
        if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
            partial.unlink()
    for path in sorted(folder.glob("*.weights"), key=lambda path: -path.stat().st_mtime):
        size += path.stat().st_size
        if size > MAX_BYTES:
            path.unlink()
