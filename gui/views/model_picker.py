"""The dialog for choosing a model."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QListWidget, QListWidgetItem, QWidget

from backend import CaesuraError
from backend.models.locate import canonical_name
from gui.state.model import Choice, ModelState, describe_placement, short_name, starter_models
from gui.views.widgets import STRETCH, Button, Switch, column, label, row, rule, show_text, styled

_NAME = Qt.ItemDataRole.UserRole


class ModelPicker(QDialog):
    def __init__(self, model: ModelState, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model
        self.setWindowTitle("Choose a model")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(520)
        current = model.wanted or model.last_used or Choice(starter_models()[0].name)
        # Until the switch is touched, the backend chooses by device.
        self._int8_choice = current.int8
        self._name = QLineEdit(current.name, placeholderText="owner/model, or a folder")
        self._name.setAccessibleName("Hub id or folder")
        self._error = label(kind="error", wrap=True)
        int8 = Switch("int8")
        int8.setChecked(model.info.int8 if model.info else current.int8 is not False)
        int8.toggled.connect(self._set_int8)
        load = Button("Load", self._load, "primary")
        load.setDefault(True)
        int8_hint = label("Half the memory of 16-bit weights, and usually faster.", "hint")
        self.setLayout(
            column(
                self._known_models(current.name),
                column(
                    label("Hugging Face id or local folder", "heading"),
                    row(self._name, Button("Browse…", self._browse)),
                    self._error,
                ),
                row(column(label("int8", "heading"), int8_hint, spacing=2), STRETCH, int8),
                rule(),
                label(self._describe_loaded(), "hint", wrap=True),
                row(STRETCH, Button("Cancel", self.reject), load),
                spacing=16,
                margins=(24, 24, 24, 24),
            )
        )
        self._error.hide()
        self._name.selectAll()
        self._name.setFocus()

    def _known_models(self, current: str) -> QListWidget:
        notes = dict.fromkeys(self._model.recent, "used before")
        for starter in starter_models():
            notes.setdefault(starter.name, f"{starter.purpose.lower()}, {starter.download_gb} GB")
        known = styled(QListWidget(), "choices")
        known.setAccessibleName("Models")
        known.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for name, note in notes.items():
            item = QListWidgetItem(f"{short_name(name)}  ·  {note}", known)
            item.setData(_NAME, name)
            if name == current:
                known.setCurrentItem(item)
        known.setFixedHeight(min(known.count(), 5) * known.sizeHintForRow(0) + 4)
        known.itemClicked.connect(self._take)
        known.currentItemChanged.connect(self._take)
        known.itemDoubleClicked.connect(self._load)
        return known

    def _describe_loaded(self) -> str:
        if not (info := self._model.info):
            return "A model runs on your GPU if you have one. There int8 is off unless only that fits."
        loaded = (
            f"In use: {short_name(info.name)} · {describe_placement(info)} · "
            f"{info.weight_bytes / 1e9:.2f} GB · context of {info.context_length:,} tokens"
        )
        return "\n".join(filter(None, [loaded, *info.notes, info.notice]))

    def _take(self, item: QListWidgetItem) -> None:
        self._name.setText(item.data(_NAME))

    def _set_int8(self, on: bool) -> None:
        self._int8_choice = on

    def _browse(self) -> None:
        dialog = QFileDialog(self, "Choose the model's folder")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(self._name.setText)
        dialog.open()

    def _load(self) -> None:
        try:
            name = canonical_name(self._name.text())
        except CaesuraError as error:
            show_text(self._error, str(error))
            self.adjustSize()
            return
        self._model.choose(Choice(name, self._int8_choice))
        self.accept()
