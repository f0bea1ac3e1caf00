"""Ollama's store: files named by their hash, and manifests that give them names."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from backend.errors import CaesuraError
from backend.weights.folder import read_json


class OllamaModel(NamedTuple):
    name: str
    files: dict[str, Path]  # by their kind: "model", "license" and so on


def usual_stores() -> list[Path]:
    moved = os.environ.get("OLLAMA_MODELS")
    if moved:
        return [Path(moved)]
    return [Path.home() / ".ollama" / "models", Path("/usr/share/ollama/.ollama/models")]


@cache
def ollama_name(blob: str) -> str | None:
    """The name of the model whose GGUF file has this path, if that lies in an Ollama store."""
    store = Path(blob).parent.parent
    for model in models_in(store):
        if model.files.get("model") == Path(blob):
            return model.name
    return None


def models_in(store: Path) -> list[OllamaModel]:
    """Leaves out those whose manifest is damaged."""
    found = []
    with suppress(OSError):
        for manifest in sorted(store.glob("manifests/*/*/*/*")):  # registry, owner, model, tag
            with suppress(CaesuraError, KeyError, TypeError, AttributeError):
                found.append(_read_manifest(manifest, store))
    return found


def _read_manifest(manifest: Path, store: Path) -> OllamaModel:
    files = {}
    for layer in read_json(manifest, "Ollama")["layers"]:
        kind = layer["mediaType"].rpartition(".")[2]
        files[kind] = store / "blobs" / layer["digest"].replace(":", "-")
    return OllamaModel(f"{manifest.parent.name}:{manifest.name}", files)
