"""The first step of a load: from a model's name to its folder or GGUF file. It needs no torch."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from backend.catalog.finding import find_on_disk
from backend.progress import Reporter
from backend.weights.gguf.header import Header, read_header


class Located(NamedTuple):
    path: Path
    header: Header | None  # of a GGUF file; its vocabulary makes it slow to read, so later steps reuse it


def locate(name: str, report: Reporter) -> Path:
    """Downloads the model if it is not on disk yet, and refuses one that will not load."""
    return locate_with_header(name, report).path


def locate_with_header(name: str, report: Reporter) -> Located:
    from backend.catalog.judgement.on_disk import judge  # kept out of the window's start-up

    path = find_on_disk(name) or _download(name, report)
    header = read_header(path) if path.is_file() else None
    judge(path, name, header)
    return Located(path, header)


def _download(name: str, report: Reporter) -> Path:
    # The hub's client is slow to import, and most loads do without it.
    from backend.catalog.hub.download import download
    from backend.engines.precompile import start_child
    from backend.loading.rehearsal import rehearse

    def before_weights(folder: Path, is_certain: bool, on_waiting: Callable[[], None]) -> None:
        if not is_certain:
            rehearse(folder, name, on_waiting)
        start_child("forward")  # so that the CPU engine's kernels compile while the weights arrive

    return download(name, report, before_weights)
