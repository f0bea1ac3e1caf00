"""Small dialogs. None of them blocks the window."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QFontDatabase
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QWidget

from gui.state.saving.saver import Saver
from gui.views.widgets import STRETCH, Button, CopyButton, Item, column, label, row
from gui.views.widgets.text_box import TextBox

_FOLDER = "last_folder"


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, width: int = 480) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(width)

    def fill(self, *items: Item) -> None:
        self.setLayout(column(*items, spacing=16, margins=(24, 24, 24, 24)))

    def default_button(self, text: str, action: Callable[[], object]) -> Button:
        button = Button(text, action, "primary")
        button.setDefault(True)
        return button


def ask_for_name(parent: QWidget, title: str, then: Callable[[str], None]) -> None:
    dialog = Dialog(parent, title, 360)
    name = QLineEdit(maxLength=60)
    name.setAccessibleName("Name")
    save = dialog.default_button("Save", dialog.accept)
    save.setEnabled(False)
    name.textChanged.connect(lambda text: save.setEnabled(bool(text.strip())))
    dialog.fill(column(label("Name", "heading"), name), row(STRETCH, Button("Cancel", dialog.reject), save))
    dialog.accepted.connect(lambda: then(name.text()))
    dialog.open()


def show_text_dialog(parent: QWidget, title: str, hint: str, text: str) -> None:
    dialog = Dialog(parent, title, 640)
    view = TextBox(readOnly=True, tabChangesFocus=True)
    view.setAccessibleName(title)
    view.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    view.setPlainText(text)
    view.setMinimumHeight(360)
    heading = row(label(hint, "muted", wrap=True), CopyButton("Copy all", lambda: text))
    dialog.fill(column(heading, view), row(STRETCH, dialog.default_button("Done", dialog.accept)))
    dialog.open()


def open_in_desktop(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def choose_file_to_open(
    saver: Saver, parent: QWidget, title: str, then: Callable[[list[Path]], None], several: bool = False
) -> None:
    dialog = _file_dialog(saver, parent, title)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    dialog.open()


def choose_file_to_save(
    saver: Saver, parent: QWidget, title: str, name: str, then: Callable[[Path], None]
) -> None:
    dialog = _file_dialog(saver, parent, title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(lambda chosen: then(Path(chosen)))
    dialog.open()


def choose_folder(saver: Saver, parent: QWidget, title: str, then: Callable[[Path], None]) -> None:
    dialog = _file_dialog(saver, parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda chosen: then(Path(chosen)))
    dialog.open()


def _file_dialog(saver: Saver, parent: QWidget, title: str) -> QFileDialog:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    choices = (saver.preferences.get(_FOLDER), documents, Path.home())
    folder = next((str(choice) for choice in choices if choice and Path(choice).is_dir()), "")
    dialog = QFileDialog(parent.window(), title, folder)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.filesSelected.connect(lambda names: saver.set_preference(_FOLDER, str(Path(names[0]).parent)))
    return dialog
