"""Finds the folder or the GGUF file that a model's name stands for, on this computer."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from backend.configuration.models_file import read_library
from backend.weights.folder import is_complete
from backend.weights.gguf.header import parts_of

# Best first. Weights become int8 or 16-bit as they load, so a finer file costs only its download.
_QUANTISATIONS = ("q8_0", "q8", "q6", "q5_k_m", "q5", "q4_k_m", "q4", "f16", "f32", "q3", "q2")
# GGUF files that lie beside a model's own: its part that sees images, and statistics for quantising it.
_COMPANION_FILE = re.compile(r"mmproj|^imatrix|\.imatrix\.gguf$", re.IGNORECASE)


def find_on_disk(name: str) -> Path | None:
    """A local model, or a finished download. This never uses the network."""
    path = Path(name)
    if path.is_absolute():
        return _model_in(path, name, gguf_glob="*") or path
    for cache in read_library().caches():
        found = _find_in_cache(cache, name)
        if found:
            return found
    return None


def _find_in_cache(cache: Path, name: str) -> Path | None:
    hub_id, _, gguf_file = name.partition(":")
    repository = repository_in(cache, hub_id)
    if gguf_file:
        revisions = repository.glob(f"snapshots/*/{gguf_file}")
        return next(filter(has_all_parts, revisions), None)
    snapshot = snapshot_in(repository)
    return _model_in(snapshot, name, gguf_glob="**/*") if snapshot else None


def _model_in(folder: Path, name: str, gguf_glob: str) -> Path | None:
    """The folder itself if it is a whole model, or else the best GGUF file that `gguf_glob` finds in it."""
    if is_complete(folder, name):
        return folder
    whole_files = filter(has_all_parts, folder.glob(gguf_glob))
    best = best_gguf(path.relative_to(folder).as_posix() for path in whole_files)
    return folder / best if best else None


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


def is_gguf_model(file: str) -> bool:
    """Going by the file's name alone."""
    return file.lower().endswith(".gguf") and not _COMPANION_FILE.search(PurePosixPath(file).name)


def best_gguf(files: Iterable[str]) -> str | None:
    """The file with the best quantisation, whether its name or its folder states that."""
    return min(filter(is_gguf_model, files), key=_preference, default=None)


def _preference(file: str) -> tuple[int, int, str]:
    """Lower is better: by quantisation, then by depth in the repository, then by name."""
    ranks = (rank for rank, quantisation in enumerate(_QUANTISATIONS) if quantisation in file.lower())
    return next(ranks, len(_QUANTISATIONS)), file.count("/"), file
