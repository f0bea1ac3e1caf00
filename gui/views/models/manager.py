"""The dialog for choosing a model."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from backend import CaesuraError
from backend.catalog.fit import recommended, starter_models
from backend.catalog.listing import Listing
from backend.catalog.locate import canonical_name
from backend.configuration.models_file import read_library
from gui.state.app import AppState
from gui.state.models.choice import Choice
from gui.state.models.labels import describe_placement, short_name
from gui.views.dialogs.common import Dialog
from gui.views.dialogs.files import choose_file_to_open, choose_folder
from gui.views.models.forms import ServerDialog, TemplateDialog, TokenDialog
from gui.views.models.listing_list import ListingList
from gui.views.widgets import (
    STRETCH,
    Button,
    MenuButton,
    Segments,
    Switch,
    add_action,
    column,
    frame,
    is_enter,
    label,
    literal,
    row,
    rule,
    show_text,
    styled,
)

_HERE = "on this computer"
_DISCOVER = "discover"
_SERVERS = "servers"
_NOTHING = {
    _HERE: "No models yet. Discover has some to download, or add a folder that holds yours.",
    _DISCOVER: "The hub has no model by that name.",
    _SERVERS: "A server runs models that are too large for this computer. Your messages are sent to it.",
}


class ModelManager(Dialog):
    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent, "Choose a model", 700)
        self._state = state
        self._model = state.model
        self._library = state.model_library
        self._list = ListingList()
        self._status = label(wrap=True)
        self._status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._tabs = Segments((_HERE, _DISCOVER, _SERVERS), self._show_tab)
        self._tools = self._make_tools()
        current = self._model.wanted or self._model.last_used or Choice("")
        self._int8_choice = current.int8  # until the switch is touched, the backend chooses
        self._name = QLineEdit(
            current.name, placeholderText="A Hugging Face id or URL, a folder, or a GGUF file"
        )
        self._name.setAccessibleName("Hub id or folder")
        self._error = label(kind="error", wrap=True)
        int8 = Switch("int8")
        int8.setChecked(
            self._model.info.int8
            if self._model.info and not self._model.info.server
            else current.int8 is not False
        )
        int8.setToolTip("Half the memory, and usually faster. Left alone, it is chosen for this computer.")
        int8.toggled.connect(self._set_int8)
        self._int8 = frame(row(label("int8"), int8))
        pane = frame(column(self._list, self._status, margins=(4, 4, 4, 4)), "inset")
        pane.setFixedHeight(len(starter_models()) * (2 * self.fontMetrics().height() + 16) + 16)
        self._go = self.default_button("Load", self._load)
        self._go.setAccessibleName("Load")  # also while it says that a download comes first
        self._download_bytes = {starter.name: 2 * starter.parameters for starter in starter_models()}
        self._needs_download = False
        choice = row(
            self._name,
            self._int8,
            Button("Cancel", self.reject),
            self._go,
        )
        self.fill(
            column(self._tabs, pane, *self._tools.values()), column(choice, self._error), *self._in_use()
        )
        self._error.hide()
        self._list.itemSelectionChanged.connect(self._take)
        self._list.itemDoubleClicked.connect(self._load)
        self._library.found.connect(self._show_listings)
        self._library.machine_known.connect(self._show_fit)
        state.hub_token.changed.connect(self._show_note)
        self._library.download_known.connect(self._show_download)
        self._name.textChanged.connect(self._library.check_for_download)
        self._name.textEdited.connect(lambda: self._list.setCurrentRow(-1))
        self._library.check_for_download(current.name)
        self._library.look_at_memory()
        self._first_name = current.name
        self._is_first_look = True
        self._show_tab(_HERE)
        self._name.selectAll()
        self._name.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event) and self.focusWidget() is self._query:
            self._search.click()
        else:
            super().keyPressEvent(event)

    def _suggest_model(self, on_disk: list[Listing]) -> None:
        """Fills in a model that is on disk, unless one was typed, is wanted, or was used last and is here."""
        if self._name.text() != self._first_name or self._model.wanted:
            return
        if self._first_name and not self._needs_download:
            return
        machine = self._library.machine
        if best := self._library.best_of(on_disk):
            self._list.setCurrentRow(on_disk.index(best))
        elif not self._first_name:
            self._name.setText((recommended(machine) if machine else starter_models()[0]).name)
        self._name.selectAll()

    def _show_download(self, hub_id: str) -> None:
        self._needs_download = bool(hub_id)
        size = self._download_bytes.get(hub_id)
        if not hub_id:
            self._go.setText("Load")
        elif size:
            self._go.setText(f"Download ({max(size / 1e9, 0.1):.1f} GB)")
        else:
            self._go.setText("Download")
        self._go.setAccessibleDescription(self._go.text() if hub_id else "")

    def _make_tools(self) -> dict[str, QWidget]:
        library = self._library
        self._delete = Button("Delete", self._delete_chosen, "flat")
        self._delete.setToolTip("Only models that Caesura downloaded")
        self._remove = Button("Remove server", self._remove_chosen, "flat")
        self._query = QLineEdit(placeholderText="Search Hugging Face, then press Enter")
        self._query.setAccessibleName("Search the hub")
        self._search = Button("Search", self._run_search)
        self._folders = QMenu(self)
        self._folders.aboutToShow.connect(self._fill_folders)
        open_file = partial(
            choose_file_to_open, self._state.preferences, self, "Choose a GGUF file", self._take_file
        )
        here = row(
            MenuButton("Folders", self._folders),
            Button("Open a GGUF file…", open_file, "flat"),
            STRETCH,
            self._delete,
        )
        discover = row(
            self._query,
            self._search,
            Button("Token…", lambda: TokenDialog(self._state.hub_token, self).open(), "flat"),
        )
        servers = row(
            Button("Add a server…", lambda: ServerDialog(library, self).open()), STRETCH, self._remove
        )
        return {_HERE: frame(here), _DISCOVER: frame(discover), _SERVERS: frame(servers)}

    def _in_use(self) -> list[QWidget]:
        if not (info := self._model.info):
            return []
        size = "" if info.server else f" · {info.weight_bytes / 1e9:.2f} GB"
        name = short_name(info.name)
        facts = f"In use: {name} · {describe_placement(info)}{size} · context {info.context_length:,}"
        template = Button("Chat template…", partial(self._edit_template, info.chat_template), "flat")
        details = label("\n".join(filter(None, [facts, *info.notes, info.notice])), "hint", wrap=True)
        line = frame(row(details, template, Button("Unload", self._unload, "flat")))
        template.setHidden(bool(info.server))
        return [rule(), line]

    def _fill_folders(self) -> None:
        preferences = self._state.preferences
        library = self._library
        menu = self._folders
        menu.clear()
        add_action(
            menu,
            "Add a folder of models…",
            partial(choose_folder, preferences, self, "Add a folder", library.add_folder),
        )
        for_downloads = partial(library.add_folder, for_downloads=True)
        add_action(
            menu,
            "Choose the download folder…",
            partial(choose_folder, preferences, self, "Download to", for_downloads),
        )
        menu.addSeparator()
        with suppress(CaesuraError):  # the list says what is wrong
            for folder in read_library().folders:
                add_action(menu, literal(f"Stop using {folder}"), partial(library.forget_folder, folder))

    def _show_tab(self, tab: str) -> None:
        self._tab = tab
        self._tabs.select(tab)
        if self._list.chosen:
            self._error.hide()  # it is about a row that is going
        for other in self._tools.keys() - {tab}:  # first, or the dialog would grow to hold two
            self._tools[other].hide()
        self._tools[tab].show()
        self._int8.setHidden(tab == _SERVERS)
        self._show_rows([], "Looking…", "muted")
        if tab == _HERE:
            self._library.list_on_disk()
        elif tab == _SERVERS:
            self._library.list_servers()
        elif query := self._query.text().strip():
            self._library.search(query)
        else:
            self._library.list_starters()

    def _run_search(self) -> None:
        if self._query.text().strip():
            self._show_tab(_DISCOVER)
        else:
            self._library.list_starters("Type part of a model's name to search the hub.")
            self._query.setFocus()

    def _show_note(self, note: str) -> None:
        show_text(styled(self._status, "muted"), note)

    def _show_listings(self, listings: list[Listing], note: str) -> None:
        is_first = self._is_first_look
        self._is_first_look = False
        if is_first and self._tab == _HERE and not (listings or note):
            self._show_tab(_DISCOVER)
        else:
            self._show_rows(
                listings, note or ("" if listings else _NOTHING[self._tab]), "warning" if note else "muted"
            )
        if is_first:
            self._suggest_model(listings if self._tab == _HERE else [])

    def _show_rows(self, listings: list[Listing], status: str, kind: str) -> None:
        self._list.machine = self._library.machine
        self._list.show_listings(listings)
        if self._tab == _DISCOVER:
            self._download_bytes |= {each.name: each.disk_bytes for each in listings if each.disk_bytes}
        self._list.setVisible(bool(listings))
        show_text(styled(self._status, kind), status)
        if self._tab == _SERVERS and listings:
            self._list.setCurrentRow(0)  # the one added last
        self._take()

    def _show_fit(self) -> None:
        self._list.show_fit(self._library.machine)

    def _take(self) -> None:
        chosen = self._list.chosen
        self._delete.setEnabled(bool(chosen and chosen.ours))
        self._remove.setEnabled(chosen is not None)
        if chosen:
            self._name.setText(chosen.name)
            self._show_error(chosen.refusal)

    def _show_error(self, text: str) -> None:
        show_text(self._error, text)
        # Qt makes room for only one line of a label that wraps.
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def _take_file(self, path: Path) -> None:
        self._name.setText(str(path))
        self._library.add_folder(path.parent)  # so that it is listed from now on

    def _set_int8(self, on: bool) -> None:
        self._int8_choice = on

    def _delete_chosen(self) -> None:
        if chosen := self._list.chosen:
            self._library.delete(chosen)
            self.accept()  # so that Undo can be reached

    def _remove_chosen(self) -> None:
        if chosen := self._list.chosen:
            self._library.remove_server(chosen.name.partition("#")[0])

    def _edit_template(self, template: str) -> None:
        dialog = TemplateDialog(self._model, template, self)
        dialog.accepted.connect(self.accept)
        dialog.open()

    def _unload(self) -> None:
        self._model.unload()
        self.accept()

    def _load(self) -> None:
        chosen = self._list.chosen
        if chosen and chosen.obstacle and chosen.name == self._name.text():
            # A server's row has no sentence of its own; its place for facts says why it did not answer.
            reason = chosen.refusal or "This server offers no model just now; check it, or choose another."
            self._show_error(f"Nothing was loaded. {reason}")
            return
        try:
            self._model.choose(Choice(canonical_name(self._name.text()), self._int8_choice))
        except CaesuraError as error:
            self._show_error(str(error))
        else:
            self.accept()
