"""What lies on top of a PDF's page: filled-in fields, comments and links (ISO 32000, 12.5 and 12.7)."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pypdf import PageObject
from pypdf.generic import NameObject, NullObject, StreamObject, create_string_object

_MEDIA = ("/Sound", "/Movie", "/Screen", "/RichMedia", "/3D")
_PUSH_BUTTON = 1 << 16
_FIELD_DEPTH = 20


def entry(dictionary: Any, key: str) -> Any:
    """The value with its reference followed. None if there is none, or no dictionary."""
    value = dictionary[key] if isinstance(dictionary, dict) and key in dictionary else None
    return None if isinstance(value, NullObject) else value


def lines_of(page: PageObject, left_out: Counter[str]) -> Iterator[str]:
    fields_seen: set[str] = set()
    for reference in page.annotations or ():
        annotation = reference.get_object()
        kind = entry(annotation, "/Subtype")
        if kind == "/Widget":
            line = _field(annotation)
            if line and line not in fields_seen:  # each button of a group repeats the group's value
                fields_seen.add(line)
                yield line
        elif kind == "/Link":
            if address := _text(entry(entry(annotation, "/A"), "/URI")):
                yield f"[Link: {address}]"
        elif kind not in (None, "/Popup"):  # a pop-up only shows another annotation's text
            comment = _comment(annotation)
            if comment:
                yield comment
            if kind in _MEDIA:
                left_out["recording"] += 1
            elif not comment and kind != "/FileAttachment":  # files are counted with the document's own
                left_out["hand-made mark"] += 1


def _field(widget: Any) -> str:
    """A field hands its type, flags and value down to its widgets, and its name is made of its ancestors'."""
    lineage = [widget]
    while entry(lineage[-1], "/Parent") and len(lineage) < _FIELD_DEPTH:
        lineage.append(entry(lineage[-1], "/Parent"))

    def inherited(key: str) -> Any:
        return next((entry(field, key) for field in lineage if entry(field, key) is not None), None)

    names = [_text(entry(field, "/T")) for field in reversed(lineage)]
    label = _text(inherited("/TU")) or ".".join(filter(None, names))
    value = inherited("/V")
    if inherited("/FT") == "/Sig":
        signer = _text(entry(value, "/Name"))
        shown = f"signed {signer}".strip() if value else ""
    elif inherited("/FT") == "/Btn":
        if (inherited("/Ff") or 0) & _PUSH_BUTTON:
            return ""
        state = _text(value or entry(widget, "/AS"))
        shown = "not ticked" if state in ("", "Off") else f"ticked ({state})"
    else:
        # A list may store a code for each choice, beside the words that it shows.
        options = (option.get_object() for option in inherited("/Opt") or ())
        words = {_text(pair[0]): _text(pair[-1]) for pair in options if isinstance(pair, list) and pair}
        chosen = map(_text, value if isinstance(value, list) else [value])
        shown = ", ".join(words.get(choice, choice) for choice in chosen)
    return f"[Form field {label}: {shown}]" if shown else ""


def _comment(annotation: Any) -> str:
    text = _text(entry(annotation, "/Contents"))
    if not text:
        rich_text = _text(entry(annotation, "/RC"))
        text = " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", rich_text)).split())
    if not text:
        return ""
    author = _text(entry(annotation, "/T"))
    return f"[Comment by {author}: {text}]" if author else f"[Comment: {text}]"


def _text(value: Any) -> str:
    value = None if value is None else value.get_object()
    if isinstance(value, StreamObject):
        value = create_string_object(value.get_data())
    if isinstance(value, NameObject):
        return value.removeprefix("/")
    return "" if value is None or isinstance(value, NullObject) else str(value).strip()
