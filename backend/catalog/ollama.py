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
    if moved := os.environ.get("OLLAMA_MODELS"):
        return [Path(moved)]
    return [Path.home() / ".ollama" / "models", Path("/usr/share/ollama/.ollama/models")]


@cache
def ollama_name(blob: str) -> str | None:
    store = Path(blob).parent.parent
    return next((model.name for model in models_in(store) if model.files.get("model") == Path(blob)), None)


def models_in(store: Path) -> list[OllamaModel]:
    found = []
    with suppress(OSError):
        for manifest in sorted(store.glob("manifests/*/*/*/*")):
            with suppress(CaesuraError, KeyError, TypeError, AttributeError):
                files = {
                    layer["mediaType"].rpartition(".")[2]: store / "blobs" / layer["digest"].replace(":", "-")
                    for layer in read_json(manifest, "Ollama")["layers"]
                }
                found.append(OllamaModel(f"{manifest.parent.name}:{manifest.name}", files))
    return found
