"""The dialog for choosing a model: lists to browse, a field for any name, and the model in use."""

from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from backend import CaesuraError
from backend.catalog.listing import Listing
from gui.state.app import AppState
from gui.state.models.labels import describe_size
from gui.state.models.picker import ModelPicker
from gui.views.dialogs.common import Dialog
from gui.views.models.browser import ModelBrowser, Tab
from gui.views.models.in_use import ModelInUse
from gui.views.widgets import Button, Switch, column, error_label, frame, label, row, rule, show_text


class ModelManager(Dialog):
    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent, "Choose a model", width=700)
        self._library = state.model_library
        self._picker = ModelPicker(state.model, self._library)
        self._browser = ModelBrowser(state)
        self._name = self._make_name_field()
        self._int8 = self._make_int8_switch()
        self._go = self.default_button("Load", self._load)
        self._go.setAccessibleName("Load")  # also while it says that a download comes first
        self._error = error_label()
        choice = row(self._name, self._int8, Button("Cancel", self.reject), self._go)
        self.fill(self._browser, column(choice, self._error), *self._make_in_use(state))

        self._connect_browser()
        self._library.download_known.connect(self._show_download)
        self._library.check_for_download(self._picker.first_name)
        self._library.look_at_memory()
        self._browser.show_tab(Tab.HERE)
        self._name.selectAll()
        self._name.setFocus()

    def _make_name_field(self) -> QLineEdit:
        name = QLineEdit(self._picker.first_name)
        name.setPlaceholderText("A Hugging Face id or URL, a folder, or a GGUF file")
        name.setAccessibleName("Hub id or folder")
        name.textChanged.connect(self._library.check_for_download)
        name.textEdited.connect(lambda: self._browser.select(None))
        return name

    def _make_int8_switch(self) -> QWidget:
        switch = Switch("int8")
        switch.setChecked(self._picker.starts_with_int8)
        switch.setToolTip(
            "Half the memory, and usually faster. Left alone, it is chosen for this computer.\n"
            "A quantised GGUF file stays as it is either way."
        )
        switch.toggled.connect(self._picker.set_int8)
        return frame(row(label("int8"), switch))

    def _make_in_use(self, state: AppState) -> list[QWidget]:
        if state.model.info is None:
            return []
        in_use = ModelInUse(state.model, state.model.info)
        in_use.acted.connect(self.accept)
        return [rule(), in_use]

    def _connect_browser(self) -> None:
        browser = self._browser
        browser.changing_tab.connect(self._on_changing_tab)
        browser.first_listed.connect(self._picker.note_on_disk)
        browser.first_listed.connect(self._suggest_model)
        browser.listed_on_hub.connect(self._picker.note_listed)
        browser.picked.connect(self._take_listing)
        browser.file_picked.connect(self._take_file)
        browser.double_clicked.connect(self._load)
        browser.deleted.connect(self.accept)  # so that Undo can be reached

    def _on_changing_tab(self, tab: Tab) -> None:
        if self._browser.selected:
            self._error.hide()  # it is about a row that is going
        self._int8.setHidden(tab is Tab.SERVERS)

    def _suggest_model(self, on_disk: list[Listing]) -> None:
        if not self._picker.wants_suggestion(self._name.text()):
            return
        best_on_disk = self._library.best_of(on_disk)
        if best_on_disk:
            self._browser.select(best_on_disk)
        elif not self._name.text():
            self._name.setText(self._picker.best_starter())
        self._name.selectAll()

    def _take_listing(self, listing: Listing) -> None:
        self._name.setText(listing.name)
        self._library.check_for_download(listing.name)  # also if it stood there already: more is known now
        self._show_error(listing.refusal)

    def _take_file(self, path: Path) -> None:
        self._name.setText(str(path))
        self._library.add_folder(path.parent)  # so that it is listed from now on

    def _show_download(self, hub_id: str) -> None:
        self._picker.hub_id_to_download = hub_id
        size = self._picker.download_bytes
        if self._picker.offers_quantisations(self._name.text()):
            self._go.setText("Quantisations…")
        elif not hub_id:
            self._go.setText("Load")
        elif size:
            self._go.setText(f"Download ({describe_size(size)})")
        else:
            self._go.setText("Download")
        self._go.setAccessibleDescription("" if self._go.text() == "Load" else self._go.text())

    def _show_error(self, text: str) -> None:
        show_text(self._error, text)
        # Qt makes room for only one line of a label that wraps.
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def _load(self) -> None:
        repository = self._picker.repository_to_open(self._name.text())
        if repository:
            self._browser.open_repository(repository)
            return
        try:
            self._picker.load(self._name.text(), self._browser.selected)
        except CaesuraError as error:
            self._show_error(str(error))
        else:
            self.accept()
