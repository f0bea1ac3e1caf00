"""Words for the user on what a file holds beside its text."""

from collections import Counter
from dataclasses import dataclass, field

_RANGES_NAMED = 8


@dataclass
class Extract:
    """What one kind of reader got out of a file."""

    text: str
    notes: list[str] = field(default_factory=list)
    has_pictures: bool = False  # so that a file without text can be called a scan
    has_scans: bool = False  # pages that are only a picture
    page_starts: tuple[int, ...] = ()  # if it has them, `text` is final: no later step may move them
    unread_pages: tuple[int, ...] = ()


def not_read(name: str, left_out: Counter[str]) -> list[str]:
    """One sentence on what was left out, or none. The counts are keyed by a noun in the singular."""
    things = [_counted(noun, count) for noun, count in left_out.items() if count]
    if not things:
        return []
    verb = "was" if left_out.total() == 1 else "were"
    return [f"{name} has {_listed(things)} that {verb} not read."]


def page_list(numbers: list[int]) -> str:
    """As "page 2", "pages 2 and 3" or "pages 2 to 9 and 12"."""
    runs = _consecutive_runs(numbers)
    items: list[str] = []
    for run in runs[:_RANGES_NAMED]:
        if len(run) > 2:
            items.append(f"{run[0]} to {run[-1]}")
        else:
            items.extend(str(number) for number in run)

    unnamed = sum(len(run) for run in runs[_RANGES_NAMED:])
    if unnamed:
        items.append(f"{unnamed:,} more")
    noun = "pages" if len(numbers) > 1 else "page"
    return f"{noun} {_listed(items)}"


def _consecutive_runs(numbers: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return runs


def _counted(noun: str, count: int) -> str:
    return f"{count:,} {noun}s" if count > 1 else f"{count} {noun}"


def _listed(items: list[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
