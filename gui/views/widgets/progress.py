"""Progress bars."""

from PySide6.QtWidgets import QProgressBar

# A bar counts in steps of its own, because byte counts would overflow Qt's integers.
_STEPS = 1000


def progress_bar(name: str, width: int | None = None) -> QProgressBar:
    bar = QProgressBar(textVisible=False)
    bar.setAccessibleName(name)
    if width:
        bar.setFixedWidth(width)
    return bar


def show_progress(bar: QProgressBar, done: int, total: int) -> None:
    """With a total of 0, the bar shows only that work is going on."""
    if total:
        bar.setRange(0, _STEPS)
        bar.setValue(_STEPS * done // total)
    else:
        bar.setRange(0, 0)
        bar.setValue(0)
