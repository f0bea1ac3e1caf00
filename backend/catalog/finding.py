"""Finds the folder or the GGUF file that a model's name stands for, on this computer."""

from pathlib import Path

from backend.catalog.gguf_names import best_gguf, is_file_name
from backend.configuration.models_file import read_library
from backend.weights.folder import is_complete
from backend.weights.gguf.header import parts_of


def find_on_disk(name: str) -> Path | None:
    """A local model, or a finished download. This never uses the network."""
    path = Path(name)
    if path.is_absolute():
        return _model_in(path, name, gguf_glob="*") or _stray_part_in(path) or path
    for cache in read_library().caches():
        found = _find_in_cache(cache, name)
        if found:
            return found
    return None


def _find_in_cache(cache: Path, name: str) -> Path | None:
    hub_id, _, choice = name.partition(":")
    repository = repository_in(cache, hub_id)
    if is_file_name(choice):
        revisions = repository.glob(f"snapshots/*/{choice}")
        return next(filter(has_all_parts, revisions), None)
    if choice:
        found = (_gguf_in(revision, "**/*", choice) for revision in sorted(repository.glob("snapshots/*")))
        return next(filter(None, found), None)
    snapshot = snapshot_in(repository)
    return _model_in(snapshot, name, gguf_glob="**/*") if snapshot else None


def _model_in(folder: Path, name: str, gguf_glob: str) -> Path | None:
    """The folder itself if it is a whole model, or else the best GGUF file that `gguf_glob` finds in it."""
    return folder if is_complete(folder, name) else _gguf_in(folder, gguf_glob)


def _gguf_in(folder: Path, glob: str, quantisation: str = "") -> Path | None:
    whole_files = filter(has_all_parts, folder.glob(glob))
    best = best_gguf((path.relative_to(folder).as_posix() for path in whole_files), quantisation)
    return folder / best if best else None


def _stray_part_in(folder: Path) -> Path | None:
    """Of a split model that is not whole. Judging it names the part that is missing."""
    if (folder / "config.json").exists():
        return None
    part = best_gguf(path.name for path in folder.glob("*") if path.is_file())
    return folder / part if part else None


def repository_in(cache: Path, hub_id: str) -> Path:
    """The folder in which the hub's cache keeps a repository."""
    return cache / f"models--{hub_id.replace('/', '--')}"


def snapshot_in(repository: Path) -> Path | None:
    """The files of the main branch, in a folder of the hub's cache."""
    try:
        commit = (repository / "refs" / "main").read_text().strip()
    except (OSError, ValueError):
        return None
    return repository / "snapshots" / commit


def has_all_parts(gguf_file: Path) -> bool:
    """A large model can be split over several files."""
    return all(part.is_file() for part in parts_of(gguf_file))
