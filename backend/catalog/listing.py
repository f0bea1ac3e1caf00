"""One row in a list of models, and how it is filled in from a model's files.

The window imports this as it starts. The judges bring every family's file, so they are imported when used.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from backend.catalog.fit import Fit, Machine
from backend.catalog.starters import seeing_starters, starter_models
from backend.errors import CaesuraError
from backend.refusal import CannotRunError, NotAChatModelError, quoted
from backend.weights.folder import read_json, weight_files
from backend.weights.gguf.header import parts_of, read_header

if TYPE_CHECKING:
    from backend.catalog.judgement.outlook import Outlook
    from backend.weights.footprint import Footprint

MAY_FIT = "May fit: untested"
_START_LENGTH = 4096  # characters
# The `license` line in the YAML block at the top of a model card.
_LICENCE = re.compile(r"""\A\s*---(?:(?!\n---).)*?\nlicense: *["']?([\w.+-]+)""", re.DOTALL)
_TEXT_HEAD = re.compile("CausalLM|LMHead|ConditionalGeneration")


@dataclass(frozen=True)
class Listing:
    name: str  # what `load_model` takes
    label: str
    source: str = ""
    footprint: Footprint | None = None
    disk_bytes: int = 0
    context: int = 0
    licence: str = ""
    obstacle: str = ""  # why it will not load, in a few words
    ours: Path | None = None  # its folder in the cache, if Caesura downloaded it
    refusal: str = ""  # the obstacle as the loader words it
    is_certain: bool = True  # as in `Outlook`
    quantisations: int = 0  # of a repository on the hub that has only GGUF files
    sees: bool = False  # it takes pictures; known only for a model on disk

    def verdict(self, machine: Machine | None) -> str:
        """Its obstacle, a `Fit`, `MAY_FIT`, or nothing if its size or the machine is not known."""
        if self.obstacle or not (self.footprint and machine):
            return self.obstacle
        fit = machine.fit(self.footprint)
        has_room = fit not in (Fit.NEEDS_ROOM, Fit.NOT_AT_ALL)
        return MAY_FIT if has_room and not self.is_certain else fit


def judged(listing: Listing, judge: Callable[[], Outlook]) -> Listing:
    try:
        return _with_outlook(listing, judge())
    except CaesuraError as error:
        return _refused(listing, error)


def _with_outlook(listing: Listing, outlook: Outlook) -> Listing:
    return replace(listing, footprint=outlook.footprint, is_certain=outlook.is_certain)


def _refused(listing: Listing, error: CaesuraError) -> Listing:
    obstacle = error.label if isinstance(error, CannotRunError) else "Unreadable"
    return replace(listing, obstacle=obstacle, refusal=str(error))


def describe_gguf(file: Path, name: str) -> Listing:
    stats = [part.stat() for part in parts_of(file) if part.is_file()]
    size = sum(stat.st_size for stat in stats)
    last_change = max(stat.st_mtime_ns for stat in stats)
    return _describe_gguf_once(file, name, size, last_change)


@lru_cache(maxsize=512)
def _describe_gguf_once(file: Path, name: str, size: int, _last_change: int) -> Listing:
    """The time is a parameter only so that a changed file is not answered from the cache."""
    from backend.catalog.judgement.gguf_files import judge_gguf

    listing = Listing(name, file.stem, disk_bytes=size)
    try:
        header = read_header(file)
    except CannotRunError as error:
        return _refused(listing, error)
    licence = header.metadata.get("general.license.name") or header.metadata.get("general.license", "")
    listing = replace(
        listing, context=_count(header.architecture_field("context_length")), licence=quoted(licence)
    )
    return judged(listing, lambda: judge_gguf(header, name))


def describe_folder(folder: Path, name: str) -> Listing | None:
    """None for what was never meant to chat: caches also hold encoders, image models and lone configs."""
    from backend.catalog.judgement.configs import text_config, text_kind
    from backend.catalog.judgement.declared import with_defaults
    from backend.catalog.judgement.folders import judge_folder
    from backend.catalog.judgement.sight import sees

    config = read_json(folder / "config.json", name)
    weights = [folder / file for file in weight_files(folder, name)]
    heads = config.get("architectures")
    may_write_text = not heads or _TEXT_HEAD.search(str(heads))
    if not (weights and may_write_text):
        return None

    text = with_defaults(text_config(config), text_kind(config))
    listing = Listing(
        name,
        Path(name).name,
        disk_bytes=sum(path.stat().st_size for path in weights if path.is_file()),
        context=_count(text.get("max_position_embeddings") or text.get("n_positions")),
        licence=_licence_of(folder, name),
    )
    try:
        listing = _with_outlook(listing, judge_folder(folder, name))
        return replace(listing, sees=sees(folder, config, name))
    except NotAChatModelError:
        return None
    except CaesuraError as error:
        return _refused(listing, error)


def start_of(file: Path) -> str:
    """Of a text file, or nothing if it cannot be read."""
    with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as opened:
        return opened.read(_START_LENGTH)
    return ""


def _licence_of(folder: Path, name: str) -> str:
    stated = _LICENCE.match(start_of(folder / "README.md"))
    if stated:
        return stated[1]
    starters = starter_models() + seeing_starters()
    return next((starter.licence for starter in starters if starter.name == name), "")


def _count(value: object) -> int:
    return max(0, value) if type(value) is int else 0
