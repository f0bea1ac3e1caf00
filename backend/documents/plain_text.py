"""Text, code and logs."""

import re

from backend.documents.limits import MAX_TEXT_MEGABYTES
from backend.documents.notes import Extract
from backend.files import decode, too_large

# ECMA-48's colours and cursor moves, window titles and links, and the choice of a character set.
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-B]|[78=>])")
# All but white space, the separators of some data files, and the bell and backspace of a terminal's log.
_RARE_CONTROL = re.compile(r"[\x00-\x06\x0e-\x1b]")
_MOST_RARE_CONTROLS = 0.03  # as a share of the characters; compressed data has over twice as many
_SAMPLE_BYTES = 65_536
_END_OF_DOS_FILE = "\x1a"


def read(data: bytes, name: str) -> Extract | None:
    """None for a file that is not text."""
    is_too_large = len(data) > MAX_TEXT_MEGABYTES * 1_000_000
    decoded = decode(data[:_SAMPLE_BYTES] if is_too_large else data, name)
    written = decoded.text.removesuffix(_END_OF_DOS_FILE)
    text, controls = _RARE_CONTROL.subn(_stand_in, _TERMINAL_CODE.sub("", written))
    if controls > _MOST_RARE_CONTROLS * len(written):
        return None
    if is_too_large:
        raise too_large(name, MAX_TEXT_MEGABYTES)
    text = _after_backspaces(text.replace("\a", ""))
    notes = [decoded.note] if decoded.note else []
    if text != written:
        notes.append(f"{name} was read without its terminal codes and control characters.")
    return Extract(text, notes)


def _stand_in(control: re.Match[str]) -> str:
    """NUL is padding. Any other may separate fields, so it is kept as Unicode's picture of it, such as ␁."""
    return "" if control[0] == "\0" else chr(0x2400 + ord(control[0]))


def _after_backspaces(text: str) -> str:
    """Each takes back the character before it in its line, as in a progress counter or a manual page."""
    if "\b" not in text:
        return text
    kept: list[str] = []
    for character in text:
        if character != "\b":
            kept.append(character)
        elif kept and kept[-1] not in "\r\n":
            kept.pop()
    return "".join(kept)
