"""Asks where to save a transcript, or which one to open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from backend.transcripts.files import file_stem
from gui.state.app import AppState

_FILTERS = {"md": "Markdown (*.md)", "json": "Caesura transcript (*.json)"}


def ask_to_save(state: AppState, parent: QWidget, suffix: str) -> None:
    dialog = _dialog(state, parent, "Save transcript", suffix)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(f"{file_stem(state.chats.current.title)}.{suffix}")
    again = partial(ask_to_save, state, parent, suffix)

    def save(name: str) -> None:
        path = Path(name)
        as_json = {".json": True, ".md": False}.get(path.suffix.lower(), suffix == "json")
        state.files.save(path, as_json, again)

    dialog.fileSelected.connect(save)
    dialog.open()


def ask_to_open(state: AppState, parent: QWidget) -> None:
    dialog = _dialog(state, parent, "Open transcript", "json")
    dialog.setNameFilters([_FILTERS["json"], "All files (*)"])
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(
        lambda name: state.files.open(Path(name), partial(ask_to_open, state, parent))
    )
    dialog.open()


def _dialog(state: AppState, parent: QWidget, title: str, suffix: str) -> QFileDialog:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    choices = (state.saver.preferences.get("transcript_folder"), documents, Path.home())
    folder = next((str(choice) for choice in choices if choice and Path(choice).is_dir()), "")
    dialog = QFileDialog(parent, title, folder, _FILTERS[suffix])
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(
        lambda name: state.saver.set_preference("transcript_folder", str(Path(name).parent))
    )
    return dialog
