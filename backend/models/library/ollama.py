"""Ollama's folder: files named by their hash, and manifests that give them names."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from backend.errors import CaesuraError
from backend.models.folder import read_json


def ollama_models() -> Iterator[tuple[str, dict[str, Path]]]:
    """Each one's name, and its files by their kind: "model", "license" and so on."""
    usual = [Path.home() / ".ollama" / "models", Path("/usr/share/ollama/.ollama/models")]
    for root in [Path(moved)] if (moved := os.environ.get("OLLAMA_MODELS")) else usual:
        yield from _models_in(root)


@cache
def ollama_name(blob: str) -> str | None:
    return next((name for name, files in ollama_models() if str(files.get("model")) == blob), None)


def _models_in(root: Path) -> list[tuple[str, dict[str, Path]]]:
    found = []
    with suppress(OSError):
        for manifest in sorted(root.glob("manifests/*/*/*/*")):
            with suppress(CaesuraError, KeyError, TypeError, AttributeError):
                files = {
                    layer["mediaType"].rpartition(".")[2]: root / "blobs" / layer["digest"].replace(":", "-")
                    for layer in read_json(manifest, "Ollama")["layers"]
                }
                found.append((f"{manifest.parent.name}:{manifest.name}", files))
    return found
