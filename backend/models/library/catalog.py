"""The models that are already on this computer, read from their files' headers."""

import json
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from backend.engines.converted_files import remove_converted
from backend.errors import CaesuraError, brief
from backend.models.folder import check_folder, read_json, weight_files
from backend.models.gguf.header import parts_of, read_header
from backend.models.library.fit import starter_models
from backend.models.library.ledger import fetched_in, remove_fetched
from backend.models.library.ollama import ollama_models
from backend.models.library.settings import read_library
from backend.models.locate import snapshot_in

_DEEPEST = 4
_LICENCE = re.compile(r"""\A\s*---(?:(?!\n---).)*?\nlicense: *["']?([\w.+-]+)""", re.DOTALL)
_BROKEN = (CaesuraError, OSError, ValueError, KeyError, TypeError, AttributeError)


@dataclass(frozen=True)
class Listing:
    name: str  # what `load_model` takes
    label: str
    source: str = ""
    parameters: int = 0
    disk_bytes: int = 0
    context: int = 0
    licence: str = ""
    obstacle: str = ""  # why it will not load
    ours: Path | None = None  # its folder in the cache, if Caesura downloaded it


def models_on_disk() -> list[Listing]:
    library, found = read_library(), dict[str, Listing]()
    sources = [
        *map(_in_hub_cache, library.caches()),
        *(_in_folder(Path(folder), "Your folder") for folder in library.folders),
    ]
    for listings in (
        *sources,
        *(_in_folder(folder, "LM Studio") for folder in _lm_studio_folders()),
        _in_ollama(),
    ):
        for listing in listings:
            found.setdefault(listing.name, listing)
    return sorted(found.values(), key=lambda listing: (bool(listing.obstacle), listing.label.casefold()))


def delete_download(listing: Listing) -> None:
    if not (listing.ours and listing.name in fetched_in(listing.ours)):
        raise CaesuraError(f"Caesura did not download {listing.label}; delete it with the app that did.")
    try:
        remove_converted(listing.ours / path for path in fetched_in(listing.ours)[listing.name])
        remove_fetched(listing.ours, listing.name)
    except OSError as error:
        raise CaesuraError(
            f"{listing.label} could not be deleted ({brief(error)}); unload it first."
        ) from error


def _unless_broken(describe: Callable[[], Listing]) -> Iterator[Listing]:
    """Caches also hold encoders, image models and half-finished downloads."""
    with suppress(*_BROKEN):
        yield describe()


def _in_hub_cache(cache: Path) -> Iterator[Listing]:
    for repository in sorted(cache.glob("models--*")):
        hub_id = repository.name.removeprefix("models--").replace("--", "/")
        ours, snapshot = fetched_in(repository), snapshot_in(repository)
        found = list(_unless_broken(partial(_describe_folder, snapshot, hub_id))) if snapshot else []
        for revision in repository.glob("snapshots/*"):
            for file in filter(_starts_a_model, revision.rglob("*.gguf")):
                found += _unless_broken(
                    partial(_describe_gguf, file, f"{hub_id}:{file.relative_to(revision).as_posix()}")
                )
        for listing in found:
            is_ours = ours.pop(listing.name, None) is not None
            yield (
                replace(listing, source="Downloaded", ours=repository)
                if is_ours
                else replace(listing, source="Hugging Face cache")
            )
        for name, paths in ours.items():
            fetched = [repository / path for path in paths if path.startswith("blobs/")]
            size = _size(list(filter(Path.exists, fetched)))
            yield Listing(name, name, "Unfinished download", disk_bytes=size, ours=repository)


def _in_folder(top: Path, source: str) -> Iterator[Listing]:
    for folder, subfolders, files in os.walk(top, followlinks=True):
        path = Path(folder)
        is_deep = len(path.relative_to(top).parts) >= _DEEPEST
        subfolders[:] = [name for name in subfolders if not (is_deep or name.startswith((".", "models--")))]
        found = (
            list(_unless_broken(partial(_describe_folder, path, str(path)))) if "config.json" in files else []
        )
        for file in filter(_starts_a_model, (path / name for name in files)):
            found += _unless_broken(partial(_describe_gguf, file, str(file)))
        yield from (replace(listing, source=source) for listing in found)


def _lm_studio_folders() -> list[Path]:
    folders = [Path.home() / ".lmstudio" / "models", Path.home() / ".cache" / "lm-studio" / "models"]
    with suppress(*_BROKEN):
        folders.append(
            Path(read_json(Path.home() / ".lmstudio" / "settings.json", "LM Studio")["downloadsFolder"])
        )
    return folders


def _in_ollama() -> Iterator[Listing]:
    def describe(name: str, files: dict[str, Path]) -> Listing:
        listing = _describe_gguf(files["model"], str(files["model"]))
        stated = _start_of(files["license"]).strip().partition("\n")[0][:40] if "license" in files else ""
        return replace(listing, label=name, source="Ollama", licence=listing.licence or stated)

    for model in ollama_models():
        yield from _unless_broken(partial(describe, *model))


def _starts_a_model(file: Path) -> bool:
    return file.suffix.lower() == ".gguf" and "mmproj" not in file.name.lower() and parts_of(file)[0] == file


def _describe_gguf(file: Path, name: str) -> Listing:
    return _describe_gguf_once(file, name, file.stat().st_mtime_ns)


@lru_cache(maxsize=512)
def _describe_gguf_once(file: Path, name: str, _changed: int) -> Listing:
    header = read_header(file)
    licence = header.metadata.get("general.license.name") or header.metadata.get("general.license", "")
    obstacle = f"Unsupported kind: {header.unsupported_kind}" if header.unsupported_kind else ""
    context = int(header.own("context_length", 0))
    return Listing(
        name, file.stem, "", header.parameters, _size(parts_of(file)), context, str(licence), obstacle
    )


def _describe_folder(folder: Path, name: str) -> Listing:
    check_folder(folder, name)
    config, files = (
        read_json(folder / "config.json", name),
        [folder / file for file in weight_files(folder, name)],
    )
    if not any(
        re.search("CausalLM|LMHead|ConditionalGeneration", kind)
        for kind in config.get("architectures") or ["CausalLM"]
    ):
        raise ValueError("it does not write text")
    text = config.get("text_config") or config
    context = int(text.get("max_position_embeddings") or text.get("n_positions") or 0)
    licence = _LICENCE.match(_start_of(folder / "README.md"))
    label, obstacle = Path(name).name, "In Apple's MLX format" if "quantization" in config else ""
    return Listing(
        name,
        label,
        "",
        sum(map(_parameters, files)),
        _size(files),
        context,
        licence[1] if licence else next((s.licence for s in starter_models() if s.name == name), ""),
        obstacle,
    )


def _parameters(file: Path) -> int:
    if file.suffix != ".safetensors":
        return file.stat().st_size // 2
    with file.open("rb") as opened:
        tensors = json.loads(opened.read(min(int.from_bytes(opened.read(8), "little"), 100_000_000)))
    return sum(math.prod(tensor["shape"]) for name, tensor in tensors.items() if name != "__metadata__")


def _size(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def _start_of(file: Path) -> str:
    with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as opened:
        return opened.read(4096)
    return ""
