"""Words for the user on what a file holds beside its text."""

from collections import Counter
from dataclasses import dataclass, field

_RANGES_NAMED = 8


@dataclass
class Extract:
    """What one kind of reader got out of a file."""

    text: str
    notes: list[str] = field(default_factory=list)
    has_pictures: bool = False


def listed(items: list[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def not_read(name: str, counts: Counter[str]) -> list[str]:
    """One sentence, or none. `counts` is keyed by a noun in the singular."""
    things = [f"{count:,} {noun}{'s' if count > 1 else ''}" for noun, count in counts.items() if count]
    if not things:
        return []
    verb = "was" if counts.total() == 1 else "were"
    return [f"{name} has {listed(things)} that {verb} not read."]


def page_list(numbers: list[int]) -> str:
    """As "page 2", "pages 2 and 3" or "pages 2 to 9 and 12"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    items: list[str] = []
    for run in runs[:_RANGES_NAMED]:
        items += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run)
    if more := sum(map(len, runs[_RANGES_NAMED:])):
        items.append(f"{more:,} more")
    return f"{'pages' if len(numbers) > 1 else 'page'} {listed(items)}"
