"""Reads a time in the many ways that chat exports write one."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

# As seconds, a number in this range would lie past the year 5000, so it counts milliseconds or finer units.
_FINER_THAN_SECONDS_FROM = 1e11
_FINER_THAN_SECONDS_TO = 1e21
_PLAUSIBLE_YEARS = range(1971, 3000)  # apps write 0 for "unknown"
_LONGEST_TIME = 80  # characters
_OTHER_FORMATS = ("%B %d, %Y %I:%M%p", "%B %d, %Y %I:%M %p", "%Y/%m/%d %H:%M:%S")
_SILLYTAVERN_TIME = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s.*")
_NOT_A_TIME = (ValueError, TypeError, OverflowError, OSError)


def moment(value: Any) -> datetime | None:
    """From seconds, milliseconds or finer, or from text such as ISO 8601. Without a zone, it is local."""
    parsed = _from_number(value)
    if parsed is None and isinstance(value, str):
        parsed = _from_text(value)
    if parsed is None or parsed.year not in _PLAUSIBLE_YEARS:
        return None
    return parsed


def _from_number(value: Any) -> datetime | None:
    try:
        seconds = float(value)
        while _FINER_THAN_SECONDS_FROM < seconds < _FINER_THAN_SECONDS_TO:
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    except _NOT_A_TIME:
        return None


def _from_text(text: str) -> datetime | None:
    text = text.strip()[:_LONGEST_TIME]
    text = _SILLYTAVERN_TIME.sub(r"\1/\2/\3 \4:\5:\6", text)
    with suppress(*_NOT_A_TIME):
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    for time_format in _OTHER_FORMATS:
        with suppress(*_NOT_A_TIME):
            return datetime.strptime(text, time_format).astimezone(UTC)
    return None
