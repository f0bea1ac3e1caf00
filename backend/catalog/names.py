"""The names that `load_model` takes, and how one is made from what the user typed or pasted."""

import re
from pathlib import Path
from urllib.parse import unquote

from backend.errors import CaesuraError
from backend.remote.address import base_address
from backend.weights.gguf.header import is_gguf, parts_of

QUICK_START_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_LONGEST_QUOTE = 200  # characters of a bad name that its error repeats

_HUB_ID = r"(?P<id>(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95})"  # owner/model, or only model
_GGUF_FILE = r"(?P<file>\w[\w./-]*\.gguf)"
_HUB_NAME = re.compile(rf"{_HUB_ID}(?::{_GGUF_FILE})?/?", re.ASCII)
_HUB_PAGE = re.compile(
    r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/"
    rf"{_HUB_ID}"
    rf"(?:/(?:blob|resolve)/[^/]+/{_GGUF_FILE}|/[^?#]*)?"  # a GGUF file's page, or any other of the model
    r"(?:[?#].*)?",
    re.ASCII,
)


def is_on_server(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def canonical_name(typed: str | Path) -> str:
    """A hub id, `id:file.gguf`, an absolute path, or `address#model`. Pasted quotes are dropped."""
    text = str(typed).strip().strip("\"'")
    name = _name_on_disk(text) or _name_on_hub(text) or _name_on_server(text)
    if name is None:
        raise _not_a_name(text)
    return name


def _name_on_disk(text: str) -> str | None:
    try:
        path = Path(text).expanduser()
        is_folder = bool(text) and path.is_dir()
        is_file = path.is_file()
    except (OSError, ValueError, RuntimeError):  # the text is not even a possible path
        return None
    if is_folder:
        return str(path.resolve())
    if not is_file:
        return None
    if not is_gguf(path):
        raise CaesuraError(
            f"{text} is not a GGUF file; choose one, or the folder that holds a model's config.json."
        )
    # Links are not resolved: in the hub's cache the link has the file's name, and its target only a hash.
    first_part = parts_of(path.absolute())[0]
    return str(first_part)


def _name_on_hub(text: str) -> str | None:
    found = _HUB_PAGE.fullmatch(unquote(text)) or _HUB_NAME.fullmatch(text)
    if found is None:
        return None
    # The name becomes a path in the hub's cache, where "--" stands for "/" and ".." would lead outside.
    if "--" in found["id"] or ".." in text:
        raise _not_a_name(text)
    return f"{found['id']}:{found['file']}" if found["file"] else found["id"]


def _name_on_server(text: str) -> str | None:
    address, _, model = text.partition("#")
    if not (is_on_server(text) and model):
        return None
    return f"{base_address(address)}#{model}"


def _not_a_name(text: str) -> CaesuraError:
    return CaesuraError(
        f"“{text[:_LONGEST_QUOTE]}” is neither a folder nor a model id; "
        f"give an id such as {QUICK_START_MODEL}."
    )
