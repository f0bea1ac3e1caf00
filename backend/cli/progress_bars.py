"""Shows long work on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from backend.progress import LoadProgress

_STAGES = {
    "download": "Downloading",
    "load": "Loading",
    "compile": "Compiling kernels for",
    "read": "Reading",
    "index": "Indexing",
}


@contextmanager
def progress_bar(subject: str) -> Iterator[Callable[[LoadProgress], None]]:
    """Gives what to report to. The bar is drawn only in a terminal, and vanishes when the work is done."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    with bar:
        task = bar.add_task("", total=None)

        def show(progress: LoadProgress) -> None:
            description = f"{_STAGES[progress.stage]} {subject}"
            bar.update(task, description=description, completed=progress.done, total=progress.total or None)

        yield show
