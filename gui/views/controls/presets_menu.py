"""The menu of named presets."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from gui.state.chats.presets import Presets
from gui.views.controls.deletion_menu import DeletionMenu
from gui.views.dialogs.common import ask_for_name
from gui.views.widgets import add_action, literal


class PresetsMenu(QMenu):
    def __init__(self, presets: Presets, parent: QWidget) -> None:
        super().__init__(parent)
        self._presets = presets
        self._owner = parent
        self._deletions = DeletionMenu("Delete a preset", presets.saved, self)
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        for name in self._presets.saved.items:
            add_action(self, literal(name), partial(self._presets.use, name))
        self.addSeparator()
        add_action(self, "Save all of this panel as…", self._ask_to_save)
        self._deletions.add_to(self)

    def _ask_to_save(self) -> None:
        ask_for_name(self._owner, "Save a preset", self._presets.save_as)
