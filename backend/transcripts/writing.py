"""Saves chats as files."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from unicodedata import normalize

from backend.chat.chat import Chat
from backend.files import well_formed, write_text, writing_errors
from backend.transcripts import caesura_json
from backend.transcripts.apps import message_lists
from backend.transcripts.documents import html, markdown, plain_text

_RESERVED_ON_WINDOWS = re.compile(
    r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE
)
_STEM_BYTES = 120


@dataclass(frozen=True)
class Format:
    label: str
    write: Callable[[Iterable[Chat]], Iterator[str]]
    is_one_file: bool = False  # also for several chats


# By suffix.
FORMATS = {
    "md": Format("Markdown", markdown.write),
    "txt": Format("Plain text", plain_text.write),
    "html": Format("Web page", html.write),
    "json": Format("Caesura JSON, with everything", caesura_json.write, is_one_file=True),
    "jsonl": Format("OpenAI JSONL", message_lists.write, is_one_file=True),
}
OTHER_NAMES = {"markdown": "md", "text": "txt", "htm": "html", "caesura": "json", "openai": "jsonl"}


def save(chats: Iterable[Chat], path: Path, suffix: str) -> None:
    write_text(path, map(well_formed, FORMATS[suffix].write(chats)))


def save_each(
    chats: Iterable[Chat], folder: Path, suffix: str, save_one: Callable[[Chat, Path], None] | None = None
) -> None:
    """One file a chat, under names that no other file there has in any letter case."""
    with writing_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        taken = {_comparable(path.name) for path in folder.iterdir()}
    for chat in chats:
        stem = file_stem(chat.title)
        names = (f"{stem}.{suffix}" if number == 1 else f"{stem} ({number}).{suffix}" for number in count(1))
        name = next(name for name in names if _comparable(name) not in taken)
        taken.add(_comparable(name))
        save_one(chat, folder / name) if save_one else save([chat], folder / name, suffix)


def file_stem(title: str) -> str:
    """A name for a chat's file that is valid on every platform."""
    printable = "".join(point if point.isprintable() else " " for point in title)
    words = " ".join(re.sub(r'[<>:"/\\|?*]', " ", printable).split())[:60]
    stem = words.encode()[:_STEM_BYTES].decode(errors="ignore").strip(". …").lstrip("-~. ")
    return f"Chat {stem}".strip() if not stem or _RESERVED_ON_WINDOWS.fullmatch(stem) else stem


def _comparable(name: str) -> str:
    return normalize("NFD", name.upper()).casefold()
