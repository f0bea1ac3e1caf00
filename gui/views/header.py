"""The bar above the chat: the model in use and its device, export, and the switches for the side panels."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from gui.state.models.model import ModelState, Phase, describe_placement, short_name
from gui.views.menus.commands import Commands
from gui.views.widgets import (
    STRETCH,
    Button,
    ElidedLabel,
    IconButton,
    elided,
    row,
    show_menu,
    show_text,
    styled,
)


class Header(QFrame):
    def __init__(self, model: ModelState, commands: Commands) -> None:
        super().__init__()
        styled(self, "header")
        self.setFixedHeight(48)
        self._model = model
        chats = IconButton("dock-left", "Show or hide chats", commands.show_chats.trigger, size=32)
        self._name = Button("Choose a model", commands.choose_model.trigger, "flat", icon="chevron-down")
        self._name.setAccessibleName("Choose a model")
        self._name.setMinimumWidth(96)
        self._name.setLayoutDirection(Qt.LayoutDirection.RightToLeft)  # puts the icon after the text
        self._placement = ElidedLabel("chip")
        device = IconButton("memory", "Device", lambda: show_menu(commands.devices, device), 32)
        export = IconButton("tray-arrow-up", "Export", commands.export.trigger, 32)
        controls = IconButton("dock-right", "Show or hide controls", commands.show_controls.trigger, 32)
        layout = row(
            chats,
            self._name,
            self._placement,
            STRETCH,
            device,
            export,
            controls,
            spacing=4,
            margins=(8, 0, 8, 0),
        )
        layout.setAlignment(self._placement, Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(layout)
        model.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        model = self._model
        info = self._model.info
        shown = info or (model.wanted if model.phase is not Phase.IDLE else None)
        name = elided(self._name, short_name(shown.name), 240) if shown else "Choose a model"
        self._name.setText(name.replace("&", "&&"))
        styled(self._placement, "warning-chip" if info and info.leaves_computer else "chip")
        show_text(self._placement, describe_placement(info) if info else "")
