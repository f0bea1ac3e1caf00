"""Asks where to save a transcript, or which one to open."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from backend.transcripts.files import file_stem
from gui.state.app import AppState
from gui.views.dialogs import choose_file_to_open, choose_file_to_save


def ask_to_save(state: AppState, parent: QWidget, suffix: str) -> None:
    def save(path: Path) -> None:
        as_json = {".json": True, ".md": False}.get(path.suffix.lower(), suffix == "json")
        state.files.save(path, as_json, partial(ask_to_save, state, parent, suffix))

    name = f"{file_stem(state.chats.current.title)}.{suffix}"
    choose_file_to_save(state.saver, parent, "Save transcript", name, save)


def ask_to_open(state: AppState, parent: QWidget) -> None:
    again = partial(ask_to_open, state, parent)
    choose_file_to_open(
        state.saver, parent, "Open transcript", lambda paths: state.files.open(paths[0], again)
    )
