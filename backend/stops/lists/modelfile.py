"""Ollama's Modelfile."""

import re
from collections.abc import Iterable

_INSTRUCTION = re.compile(
    r"^[ \t]*(?:PARAMETER[ \t]+(?P<name>\w+)|MESSAGE[ \t]+\w+|[A-Z]+)[ \t]+"
    r'(?:"""(?P<block>.*?)"""|"(?P<quoted>[^\n]*)"(?=[ \t]*$)|"(?P<lines>[^"]*)"|(?P<bare>[^\n]*))',
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


def is_one(text: str, file_name: str) -> bool:
    def has(pattern: str) -> bool:
        return re.search(rf"(?im)^[ \t]*{pattern}", text) is not None

    is_named = "modelfile" in file_name.lower()
    return has(r"PARAMETER[ \t]+stop[ \t]") or (
        has(r"FROM[ \t]+\S+[ \t]*$") and (is_named or has(r"(PARAMETER|TEMPLATE|SYSTEM|ADAPTER)[ \t]"))
    )


def read(text: str) -> list[str]:
    r"""Ollama has no escapes, but people who write \n there mean a line break."""
    values = (
        found["block"] or found["quoted"] or found["lines"] or (found["bare"] or "").strip()
        for found in _INSTRUCTION.finditer(text)
        if (found["name"] or "").lower() == "stop"
    )
    return [value.replace("\\n", "\n") for value in values]


def can_hold(text: str) -> bool:
    return not ("\\n" in text or "\r" in text or '"""' in text or text.startswith('"') or text.endswith('"'))


def write(texts: Iterable[str]) -> str:
    quoted = (f'"""{text}"""' if "\n" in text or '"' in text else f'"{text}"' for text in texts)
    return "".join(f"PARAMETER stop {value}\n" for value in quoted)
