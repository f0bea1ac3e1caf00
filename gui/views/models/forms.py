"""The small dialogs around models: a server, the hub's token, and a chat template."""

import threading

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QLayout, QLineEdit, QWidget

from backend import CaesuraError
from gui.state.models.hub_token import HubToken
from gui.state.models.library import ModelLibrary
from gui.state.models.model import ModelState
from gui.views.dialogs.common import Dialog
from gui.views.widgets import STRETCH, Button, column, label, row, show_text, typed_text
from gui.views.widgets.bounded_box import BoundedTextBox


def _field(name: str, hint: str, is_secret: bool = False) -> tuple[QLineEdit, QLayout]:
    field = QLineEdit(echoMode=QLineEdit.EchoMode.Password if is_secret else QLineEdit.EchoMode.Normal)
    field.setAccessibleName(name)
    return field, column(label(name, "heading"), field, label(hint, "hint", wrap=True), spacing=4)


class ServerDialog(Dialog):
    """It stays open until the server has answered, so that a slip need not be typed again."""

    def __init__(self, library: ModelLibrary, parent: QWidget) -> None:
        super().__init__(parent, "Add a server")
        self._library = library
        self._error = label(kind="error", wrap=True)
        self._address, first = _field(
            "Address", "Of vLLM, SGLang, llama.cpp, Ollama or any OpenAI-compatible server."
        )
        self._key, second = _field(
            "Key", "If it needs one. It goes to your system's keyring.", is_secret=True
        )
        self._address.setPlaceholderText("http://localhost:8080")
        self._cancel = threading.Event()
        self.rejected.connect(self._cancel.set)
        self._add = self.default_button("Add", self._check)
        self.fill(first, second, self._error, row(STRETCH, Button("Cancel", self.reject), self._add))
        self._error.hide()

    def _check(self) -> None:
        self._add.setEnabled(False)
        self._add.setText("Connecting…")
        self._library.add_server(self._address.text(), self._key.text(), self._cancel, self._show_outcome)

    def _show_outcome(self, failure: str) -> None:
        self._add.setEnabled(True)
        self._add.setText("Add")
        show_text(self._error, failure) if failure else self.accept()


class TokenDialog(Dialog):
    """It stays open until the token is kept, so that it can say why not."""

    def __init__(self, hub_token: HubToken, parent: QWidget) -> None:
        super().__init__(parent, "Hugging Face token")
        self._hub_token = hub_token
        self._error = label(kind="error", wrap=True)
        hint = "Make one at huggingface.co/settings/tokens. It goes to your keyring; an empty one removes it."
        self._token, field = _field("Access token", hint, is_secret=True)
        self._save = self.default_button("Save", self._keep)
        self._is_open = True
        self.finished.connect(self._note_closed)
        self.fill(field, self._error, row(STRETCH, Button("Cancel", self.reject), self._save))
        self._error.hide()

    def _keep(self) -> None:
        self._save.setEnabled(False)
        self._save.setText("Saving…")
        self._hub_token.set(self._token.text(), self._show_outcome)

    def _note_closed(self) -> None:
        self._is_open = False

    def _show_outcome(self, failure: str) -> None:
        if not self._is_open:  # it was closed while the keyring waited to be unlocked
            return
        self._save.setEnabled(True)
        self._save.setText("Save")
        if failure:
            show_text(self._error, failure)
        else:
            self.accept()


class TemplateDialog(Dialog):
    def __init__(self, model: ModelState, template: str, parent: QWidget) -> None:
        super().__init__(parent, "Chat template", 640)
        self._model = model
        self._error = label(kind="error", wrap=True)
        editor = BoundedTextBox(tabChangesFocus=True)
        editor.setPlainText(template)
        editor.setAccessibleName("Chat template")
        editor.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        editor.setMinimumHeight(280)
        hint = label("The Jinja template that turns a chat into this model's prompt.", "muted", wrap=True)
        save = self.default_button("Save", lambda: self._save(typed_text(editor)))
        buttons = row(
            Button("Use the model's own", lambda: self._save("")),
            STRETCH,
            Button("Cancel", self.reject),
            save,
        )
        self.fill(column(hint, editor, self._error), buttons)
        self._error.hide()

    def _save(self, template: str) -> None:
        try:
            self._model.set_template(template)
        except CaesuraError as error:
            show_text(self._error, str(error))
        else:
            self.accept()
