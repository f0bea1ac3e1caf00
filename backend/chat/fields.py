"""Small helpers for dataclasses."""

from collections import deque
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

Record = TypeVar("Record")
Result = TypeVar("Result")

_RESULTS_REMEMBERED = 4


def fields_of(record: Any) -> dict[str, Any]:
    """A dataclass's own fields, without the deep copy that `dataclasses.asdict` makes."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def last_by_identity(function: Callable[[Record], Result]) -> Callable[[Record], Result]:
    """Remembers the last few results for frozen records.

    `functools.lru_cache` would hash the record at every call, and settings can hold a long stop list.
    """
    recent: deque[tuple[Record, Result]] = deque(maxlen=_RESULTS_REMEMBERED)

    def remembered(record: Record) -> Result:
        for known, result in tuple(recent):  # a copy, as another thread may add to it meanwhile
            if known is record:
                return result
        result = function(record)
        recent.append((record, result))
        return result

    return remembered
