"""From what the user typed to a folder that holds the model."""

import re
from pathlib import Path

from backend.errors import CaesuraError
from backend.models.folder import check_folder, missing_part
from backend.models.progress import Reporter

QUICK_START_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_HUB_ID = re.compile(r"(?:https://(?:huggingface|hf)\.co/)?((?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95})/?", re.ASCII)


def canonical_name(typed: str | Path) -> str:
    """A hub id, or a folder's absolute path. Quotes from "Copy as path" are dropped."""
    text = str(typed).strip().strip("\"'")
    try:
        path = Path(text).expanduser()
        is_folder, is_file = bool(text) and path.is_dir(), path.is_file()
    except (OSError, ValueError, RuntimeError):
        is_folder = is_file = False
    if is_folder:
        return str(path.resolve())
    if is_file:
        raise CaesuraError(f"{text} is a file; choose the folder that holds the model's config.json.")
    hub_id = _HUB_ID.fullmatch(text)
    if not hub_id or "--" in text or ".." in text:
        raise CaesuraError(
            f"“{text[:200]}” is neither a folder nor a model id; give an id such as {QUICK_START_MODEL}."
        )
    return hub_id[1]


def find_on_disk(name: str) -> Path | None:
    """The folder of a local model or of a finished download. It never uses the network."""
    if Path(name).is_absolute():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and not missing_part(Path(config).parent, name):
        return Path(config).parent
    return None


def locate(name: str, report: Reporter) -> Path:
    """Downloads the model if it is not on disk yet."""
    folder = find_on_disk(name)
    if folder is None:
        from backend.models.download import download

        folder = download(name, report)
    check_folder(folder, name)
    return folder
