"""The first step of a load: from a model's name to its folder or GGUF file. It needs no torch."""

from collections.abc import Callable
from pathlib import Path

from backend.catalog.finding import find_on_disk
from backend.progress import Reporter


def locate(name: str, report: Reporter) -> Path:
    """Downloads the model if it is not on disk yet, and refuses one that will not load."""
    from backend.catalog.judgement.on_disk import judge  # kept out of the window's start-up

    path = find_on_disk(name) or _download(name, report)
    judge(path, name)
    return path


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
