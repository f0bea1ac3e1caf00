from collections import deque
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def fields_of(record: Any) -> dict[str, Any]:
    """A dataclass's own fields, without the deep copy that `dataclasses.asdict` makes.

    Stored classes have slots, because msgspec leaves absent fields out of an instance's `__dict__`.
    """
    return {field.name: getattr(record, field.name) for field in fields(record)}


def last_by_identity(function: Callable[[T], R]) -> Callable[[T], R]:
    """Remembers the last few results for frozen records, without hashing what may be a long stop list."""
    recent: deque[tuple[T, R]] = deque(maxlen=4)

    def remembered(record: T) -> R:
        for known, result in tuple(recent):
            if known is record:
                return result
        recent.append((record, result := function(record)))
        return result

    return remembered
