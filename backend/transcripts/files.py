"""Saves and opens transcript files."""

import re
from pathlib import Path

from backend.chat.chat import Chat
from backend.files import read_text, well_formed, write_text
from backend.transcripts import caesura_json

MAX_MEGABYTES = 100
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def save_transcript(chat: Chat, path: Path, as_json: bool) -> None:
    from backend.transcripts import markdown

    write_text(path, well_formed(caesura_json.write([chat]) if as_json else markdown.write(chat)))


def open_transcript(path: Path) -> list[Chat]:
    return caesura_json.read(read_text(path, MAX_MEGABYTES), path.name)


def file_stem(title: str) -> str:
    """A name for a chat's file that is valid on every platform."""
    stem = " ".join(re.sub(r'[<>:"/\\|?*\x00-\x1f]', " ", title).split())[:60].strip(". …")
    return f"Chat {stem}".strip() if not stem or _RESERVED_ON_WINDOWS.fullmatch(stem) else stem
