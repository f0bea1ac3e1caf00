"""Expands `~` and wildcards in the arguments that name files, as the shells of Windows leave that to us.

typer would do it to every argument, and turn the prompt "*" into a list of files.
"""

import glob
import sys
from pathlib import Path

from backend.errors import CaesuraError


def expanded_paths(paths: list[Path] | None) -> list[Path]:
    expanded = []
    for path in paths or ():
        expanded += _matches(path)
    return expanded


def expanded_path(path: Path | None) -> Path | None:
    if path is None:
        return None
    matches = _matches(path)
    if len(matches) > 1:
        raise CaesuraError(f"{path} matches {len(matches):,} files; name one of them.")
    return matches[0]


def _matches(path: Path) -> list[Path]:
    """The path itself if nothing matches, so that reading it says what is wrong."""
    if path.parts[:1] == ("~",):
        path = path.expanduser()
    if sys.platform != "win32":
        return [path]
    pattern = str(path).replace("[", "[[]")  # to Windows, a bracket is part of a name
    names = glob.glob(pattern, recursive=True)  # noqa: PTH207
    return sorted(map(Path, names)) or [path]
