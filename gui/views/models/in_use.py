"""The facts of the model in use, and what can be done with it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from backend.loading.info import ModelInfo
from gui.state.models.labels import describe_placement, short_name
from gui.state.models.model import ModelState
from gui.views.models.forms import TemplateDialog
from gui.views.widgets import Button, label, row


class ModelInUse(QFrame):
    acted = Signal()  # the model has been unloaded, or is being loaded again with another template

    def __init__(self, model: ModelState, info: ModelInfo) -> None:
        super().__init__()
        self._model = model
        self._info = info
        details = label(_describe(info), "hint", wrap=True)
        template = Button("Chat template…", self._edit_template, "flat")
        self.setLayout(row(details, template, Button("Unload", self._unload, "flat")))
        template.setHidden(bool(info.server))

    def _edit_template(self) -> None:
        dialog = TemplateDialog(self._model, self._info.chat_template, self)
        dialog.accepted.connect(self.acted)
        dialog.open()

    def _unload(self) -> None:
        self._model.unload()
        self.acted.emit()


def _describe(info: ModelInfo) -> str:
    facts = [f"In use: {short_name(info.name)}", describe_placement(info)]
    if not info.server:
        facts.append(f"{info.weight_bytes / 1e9:.2f} GB of weights")
    facts.append(f"context {info.context_length:,}")
    lines = [" · ".join(facts), *info.notes, info.notice]
    return "\n".join(filter(None, lines))
