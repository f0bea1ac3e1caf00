"""Judges a model whose files are all here."""

from pathlib import Path

from backend.catalog.judgement.folders import judge_folder
from backend.catalog.judgement.gguf_files import judge_gguf
from backend.catalog.judgement.outlook import Outlook
from backend.weights.gguf.header import Header, read_header


def judge(path: Path, name: str, header: Header | None = None) -> Outlook:
    """For a folder or a GGUF file. Raises `CannotRunError` if the model will not load.

    `header` is that of the GGUF file, if it has been read already.
    """
    return judge_gguf(header or read_header(path), name) if path.is_file() else judge_folder(path, name)
