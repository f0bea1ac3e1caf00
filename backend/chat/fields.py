from dataclasses import fields
from typing import Any


def fields_of(record: Any) -> dict[str, Any]:
    """A dataclass's own fields, without the deep copy that `dataclasses.asdict` makes.

    Stored classes have slots, because msgspec leaves absent fields out of an instance's `__dict__`.
    """
    return {field.name: getattr(record, field.name) for field in fields(record)}
