"""The menu of presets, saved lists and files."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from backend.stops.lists.writing import FORMATS
from gui.state.app import AppState
from gui.views.dialogs.common import ask_for_name
from gui.views.dialogs.files import choose_file_to_open, choose_file_to_save
from gui.views.widgets import add_action, literal


class ListsMenu(QMenu):
    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent)
        self._state = state
        self._owner = parent
        self._delete, self._export = QMenu("Delete a saved list", self), QMenu("Export as", self)
        for name, list_format in FORMATS.items():
            add_action(self._export, f"{list_format.label}…", partial(self._ask_to_export, name))
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        library = self._state.stop_library
        stops = self._state.stop_list
        self._state.chats.collect_edits.emit()
        self.clear()
        self._delete.clear()
        for lists in (library.presets, library.saved.items):
            for name, entries in lists.items():
                add_action(self, literal(name), partial(library.use, entries))
            self.addSeparator()
        for name in library.saved.items:
            add_action(self._delete, literal(f"Delete “{name}”"), partial(library.saved.delete, name))
        save = add_action(
            self, "Save this list as…", partial(ask_for_name, self._owner, "Save the list", library.save_as)
        )
        default = add_action(
            self, "Use this list for new chats", lambda: library.make_default(not library.is_default)
        )
        default.setCheckable(True)
        default.setChecked(library.is_default)
        if self._state.chats.default_settings.keywords and not library.is_default:
            add_action(self, "Start new chats without keywords", partial(library.make_default, False))
        self.addMenu(self._delete).setVisible(bool(library.saved.items))
        self.addSeparator()
        add_action(self, "Import keywords…", self._ask_to_import)
        export = self.addMenu(self._export)
        clear = add_action(self, "Remove all keywords", partial(stops.replace_all, ()))
        for action in (save, default, export, clear):
            action.setEnabled(bool(stops.keywords))

    def _ask_to_import(self) -> None:
        def read(path: Path) -> None:
            self._state.stop_library.import_file(path, self._ask_to_import)

        choose_file_to_open(self._state.preferences, self._owner, "Import keywords", read)

    def _ask_to_export(self, name: str) -> None:
        def write(path: Path) -> None:
            self._state.stop_library.export_file(path, name, partial(self._ask_to_export, name))

        choose_file_to_save(
            self._state.preferences, self._owner, "Export keywords", FORMATS[name].file_name, write
        )
