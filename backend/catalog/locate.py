"""From what the user typed to the folder, or the GGUF file, that holds the model."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from backend.catalog.judgement.on_disk import judge
from backend.configuration.models_file import read_library
from backend.errors import CaesuraError
from backend.progress import Reporter
from backend.weights.folder import is_complete
from backend.weights.gguf.header import is_gguf, parts_of

QUICK_START_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_ID = r"(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}"
_FILE = r"\w[\w./-]*\.gguf"
_HUB_NAME = re.compile(rf"({_ID})(?::({_FILE}))?/?", re.ASCII)
_HUB_PAGE = re.compile(
    rf"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/({_ID})(?:/(?:blob|resolve)/[^/]+/({_FILE})|/[^?#]*)?(?:[?#].*)?",
    re.ASCII,
)
# Weights become int8 or 16-bit as they load, so a finer file costs only its download.
_BEST_QUANTISATIONS = ("q8_0", "q8", "q6", "q5_k_m", "q5", "q4_k_m", "q4", "f16", "f32", "q3", "q2")
# GGUF files that lie beside a model's own: its part that sees images, and statistics for quantising it.
_COMPANION = re.compile(r"mmproj|^imatrix|\.imatrix\.gguf$", re.IGNORECASE)


def is_on_server(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def canonical_name(typed: str | Path) -> str:
    """A hub id, `id:file.gguf`, an absolute path, or `address#model`. Pasted quotes are dropped."""
    text = str(typed).strip().strip("\"'")
    try:
        path = Path(text).expanduser()
        is_folder = bool(text) and path.is_dir()
        is_file = path.is_file()
    except (OSError, ValueError, RuntimeError):
        is_folder = is_file = False
    if is_folder:
        return str(path.resolve())
    if is_file and is_gguf(path):
        return str(
            parts_of(path.absolute())[0]
        )  # not resolved: in the hub's cache, only the link has the name
    if is_file:
        raise CaesuraError(
            f"{text} is not a GGUF file; choose one, or the folder that holds a model's config.json."
        )
    on_hub = _HUB_PAGE.fullmatch(unquote(text)) or _HUB_NAME.fullmatch(text)
    if not on_hub and is_on_server(text) and text.partition("#")[2]:
        from backend.remote.client import base_address

        return f"{base_address(text.partition('#')[0])}#{text.partition('#')[2]}"
    if not on_hub or "--" in on_hub[1] or ".." in text:
        raise CaesuraError(
            f"“{text[:200]}” is neither a folder nor a model id; give an id such as {QUICK_START_MODEL}."
        )
    return ":".join(filter(None, on_hub.groups()))


def is_gguf_model(file: str) -> bool:
    """Going by the file's name."""
    return file.lower().endswith(".gguf") and not _COMPANION.search(PurePosixPath(file).name)


def best_gguf(files: Iterable[str]) -> str | None:
    """The finest quantisation, whether its name or its folder says so."""

    def rank(file: str) -> tuple[int, int, str]:
        places = (place for place, kind in enumerate(_BEST_QUANTISATIONS) if kind in file.lower())
        return next(places, len(_BEST_QUANTISATIONS)), file.count("/"), file

    return min(filter(is_gguf_model, files), key=rank, default=None)


def snapshot_in(repository: Path) -> Path | None:
    """The files of the main branch, in a folder of the hub's cache."""
    try:
        return repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
    except (OSError, ValueError):
        return None


def repository_in(cache: Path, hub_id: str) -> Path:
    return cache / f"models--{hub_id.replace('/', '--')}"


def find_on_disk(name: str) -> Path | None:
    """A local model, or a finished download. It never uses the network."""
    if Path(name).is_absolute():
        return _model_in(Path(name), name, "*") or Path(name)
    hub_id, _, file = name.partition(":")
    for cache in read_library().caches():
        repository = repository_in(cache, hub_id)
        if file:
            found = (
                path
                for path in repository.glob(f"snapshots/*/{file}")
                if all(map(Path.is_file, parts_of(path)))
            )
            if path := next(found, None):
                return path
        elif (snapshot := snapshot_in(repository)) and (path := _model_in(snapshot, name, "**/*")):
            return path
    return None


def _model_in(folder: Path, name: str, gguf_places: str) -> Path | None:
    """`gguf_places` is a glob, which says how deep in the folder a GGUF file may lie."""
    if is_complete(folder, name):
        return folder
    whole = (
        path.relative_to(folder).as_posix()
        for path in folder.glob(gguf_places)
        if all(part.is_file() for part in parts_of(path))
    )
    best = best_gguf(whole)
    return folder / best if best else None


def locate(name: str, report: Reporter) -> Path:
    """Downloads the model if it is not on disk yet, and refuses one that will not load."""
    path = find_on_disk(name)
    if path is None:
        from backend.catalog.hub.download import download

        path = download(name, report)
    judge(path, name)
    return path
