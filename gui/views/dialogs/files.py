"""Asking for files and folders. Each function returns at once, and calls `then` if the user chooses."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from gui.state.preferences.preferences import Preferences

_FOLDER_PREFERENCE = "last_folder"


def choose_file_to_open(
    preferences: Preferences, parent: QWidget, title: str, then: Callable[[Path], None]
) -> None:
    dialog = _file_dialog(preferences, parent, title)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.filesSelected.connect(lambda names: then(Path(names[0])))
    dialog.open()


def choose_files_to_open(
    preferences: Preferences, parent: QWidget, title: str, then: Callable[[list[Path]], None]
) -> None:
    dialog = _file_dialog(preferences, parent, title)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    dialog.open()


def choose_file_to_save(
    preferences: Preferences, parent: QWidget, title: str, suggested_name: str, then: Callable[[Path], None]
) -> None:
    dialog = _file_dialog(preferences, parent, title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(suggested_name).suffix)
    dialog.selectFile(suggested_name)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()


def choose_folder(
    preferences: Preferences, parent: QWidget, title: str, then: Callable[[Path], None]
) -> None:
    dialog = _file_dialog(preferences, parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()


def _file_dialog(preferences: Preferences, parent: QWidget, title: str) -> QFileDialog:
    """A dialog that starts where the last one ended."""

    def remember_folder(names: list[str]) -> None:
        preferences.set(_FOLDER_PREFERENCE, str(Path(names[0]).parent))

    dialog = QFileDialog(parent.window(), title, _starting_folder(preferences))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.filesSelected.connect(remember_folder)
    return dialog


def _starting_folder(preferences: Preferences) -> str:
    last_used = preferences.get(_FOLDER_PREFERENCE)
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    for folder in (last_used, documents, Path.home()):
        if folder and Path(folder).is_dir():
            return str(folder)
    return ""
