"""The menu of named presets."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from gui.state.chats.presets import Presets
from gui.views.dialogs.common import ask_for_name
from gui.views.widgets import add_action, literal


class PresetsMenu(QMenu):
    def __init__(self, presets: Presets, parent: QWidget) -> None:
        super().__init__(parent)
        self._presets, self._owner, self._delete = presets, parent, QMenu("Delete a preset", self)
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        presets = self._presets
        self.clear()
        self._delete.clear()
        for name in presets.saved.items:
            add_action(self, literal(name), partial(presets.use, name))
            add_action(self._delete, literal(f"Delete “{name}”"), partial(presets.saved.delete, name))
        self.addSeparator()
        ask = partial(ask_for_name, self._owner, "Save a preset", presets.save_as)
        add_action(self, "Save the prompt, stops and sampling as…", ask)
        self.addMenu(self._delete).setVisible(bool(presets.saved.items))
