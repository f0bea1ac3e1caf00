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
from backend.weights.converted_files import converted_path

MAX_BYTES = 20_000_000_000
_DISK_TO_LEAVE = 2_000_000_000
_ABANDONED_SECONDS = 600
_CHECKSUM_BYTES = 8


def load_converted(layout: Layout, sources: list[Path], convert: Callable[[], Iterator[Bytes]]) -> Bytes:
    """Where the disk cannot take the file, the weights are converted into memory instead."""
    path = converted_path(sources[0], _revision(layout, sources))
    with suppress(OSError):
        if (weights := _map_if_intact(path, layout.size)) is None:
            _write(path, layout.size, convert)
            weights = _map_if_intact(path, layout.size)
        if weights is not None:
            return weights
    memory = np.frombuffer(mmap.mmap(-1, layout.size), np.uint8)
    filled = 0
    for slab in convert():
        memory[filled : filled + len(slab)] = slab
        filled += len(slab)
    return memory


def _checksum(data: Bytes) -> int:
    """A plain sum runs at the speed of memory, and the first step would read every page anyway."""
    return int(data.view(np.uint64).sum())


def _map_if_intact(path: Path, size: int) -> Bytes | None:
    if not path.is_file() or path.stat().st_size != size + _CHECKSUM_BYTES:
        return None
    with suppress(OSError):
        path.touch()  # the time of last use decides what is evicted
    with path.open("rb") as file:
        mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    return mapped[:size] if _checksum(mapped[:size]) == _checksum(mapped[size:]) else None


def _revision(layout: Layout, sources: list[Path]) -> str:
    """A file from the hub resolves to the hash of its content; a local one is known by its times."""
    stats = {str(path.resolve()): path.stat() for path in sources}
    files = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()]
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
            total = 0
            for slab in convert():
                file.write(slab.data)
                total += _checksum(slab)
            file.write(np.uint64(total % 2**64).tobytes())
            file.flush()
            os.fsync(handle)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _make_room(folder: Path, size: int) -> None:
    for partial in folder.glob("*.partial"):
        if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
            partial.unlink()
        else:
            size += partial.stat().st_size
    for path in sorted(folder.glob("*.weights"), key=lambda path: -path.stat().st_mtime):
        size += path.stat().st_size
        if size > MAX_BYTES:
            path.unlink()
