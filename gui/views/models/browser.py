"""The lists of models, in three tabs: on this computer, on the hub, and on servers."""

from enum import StrEnum

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from backend.catalog.listing import Listing
from backend.catalog.starters import starter_models
from gui.state.app import AppState
from gui.views.models.listing_list import ListingList, row_height
from gui.views.models.tab_tools import DiskTools, HubTools, RepositoryTools, ServerTools
from gui.views.widgets import Segments, column, frame, label, show_text


class Tab(StrEnum):
    HERE = "on this computer"
    HUB = "discover"
    SERVERS = "servers"


_WHEN_EMPTY = {
    Tab.HERE: "No models yet. Discover has some to download, or add a folder that holds yours.",
    Tab.HUB: "The hub has no model by that name.",
    Tab.SERVERS: "A server runs models that are too large for this computer. Your messages are sent to it.",
}


class ModelBrowser(QWidget):
    changing_tab = Signal(object)  # the new tab, while the old rows are still there
    first_listed = Signal(list)  # once: the models on disk
    listed_on_hub = Signal(list)
    picked = Signal(object)  # a listing
    file_picked = Signal(object)  # a path
    double_clicked = Signal()
    deleted = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._library = state.model_library
        self._tab = Tab.HERE
        self._has_listed = False
        self._repository = ""  # whose quantisations the hub's tab shows, in place of its own list
        self._tabs = Segments(list(Tab), self.show_tab)
        self._list = ListingList()
        self._status = label(wrap=True)
        self._status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._disk_tools = DiskTools(state, take_file=self.file_picked.emit, delete=self._delete_selected)
        self._hub_tools = HubTools(state, search=self._search)
        self._server_tools = ServerTools(self._library, remove=self._remove_selected_server)
        self._repository_tools = RepositoryTools(go_back=lambda: self.show_tab(Tab.HUB))
        self._tools: dict[Tab, QWidget] = {
            Tab.HERE: self._disk_tools,
            Tab.HUB: self._hub_tools,
            Tab.SERVERS: self._server_tools,
        }
        self._all_tools = (*self._tools.values(), self._repository_tools)
        self.setLayout(column(self._tabs, self._make_pane(), *self._all_tools))

        self._list.itemSelectionChanged.connect(self._on_selected)
        self._list.itemDoubleClicked.connect(self.double_clicked)
        self._library.found.connect(self._on_found)
        self._library.machine_known.connect(self._show_fit)
        state.hub_token.changed.connect(self._show_note)

    @property
    def selected(self) -> Listing | None:
        return self._list.selected

    def select(self, listing: Listing | None) -> None:
        self._list.setCurrentRow(self._list.listings.index(listing) if listing else -1)

    def show_tab(self, tab: Tab) -> None:
        self._show(tab, self._tools[tab])

    def open_repository(self, hub_id: str) -> None:
        """Lists its quantisations."""
        self._repository_tools.show_repository(hub_id)
        self._show(Tab.HUB, self._repository_tools, repository=hub_id)

    def _show(self, tab: Tab, tools: QWidget, repository: str = "") -> None:
        self.changing_tab.emit(tab)
        self._tab = tab
        self._repository = repository
        self._tabs.select(tab)
        # The other tools are hidden first, or the dialog would grow to hold two rows of them.
        for others in set(self._all_tools) - {tools}:
            others.hide()
        tools.show()
        self._show_rows([], "Looking…", "muted")
        self._ask_for_list()

    def _make_pane(self) -> QWidget:
        """Just tall enough for the starter models."""
        pane = frame(column(self._list, self._status, margins=4), "inset")
        pane.setFixedHeight(len(starter_models()) * row_height(self) + 16)
        return pane

    def _ask_for_list(self) -> None:
        if self._tab is Tab.HERE:
            self._library.list_on_disk()
        elif self._tab is Tab.SERVERS:
            self._library.list_servers()
        elif self._repository:
            self._library.list_quantisations(self._repository)
        elif self._hub_tools.query:
            self._library.search(self._hub_tools.query)
        else:
            self._library.list_starters()

    def _search(self) -> None:
        if self._hub_tools.query:
            self.show_tab(Tab.HUB)
        else:
            self._library.list_starters("Type part of a model's name to search the hub.")
            self._hub_tools.focus_query()

    def _on_found(self, listings: list[Listing], note: str) -> None:
        is_first = not self._has_listed
        self._has_listed = True
        if note:
            self._show_rows(listings, note, "warning")
        elif listings:
            self._show_rows(listings, "", "muted")
        elif is_first and self._tab is Tab.HERE:
            self.show_tab(Tab.HUB)  # someone without a model wants to get one
        else:
            self._show_rows([], _WHEN_EMPTY[self._tab], "muted")
        if is_first:
            self.first_listed.emit(listings if self._tab is Tab.HERE else [])

    def _show_rows(self, listings: list[Listing], status: str, status_kind: str) -> None:
        self._list.show_listings(listings, self._library.machine)
        self._list.setVisible(bool(listings))
        show_text(self._status, status, status_kind)
        if self._tab is Tab.HUB:
            self.listed_on_hub.emit(listings)
        if self._tab is Tab.SERVERS and listings:
            self._list.setCurrentRow(0)  # the one added last
        if self._repository and listings:
            self._list.setCurrentRow(0)  # the best
            self._list.setFocus()
        self._on_selected()

    def _show_note(self, note: str) -> None:
        show_text(self._status, note, "muted")

    def _show_fit(self) -> None:
        self._list.show_fit(self._library.machine)

    def _on_selected(self) -> None:
        selected = self.selected
        self._disk_tools.delete_button.setEnabled(bool(selected and selected.ours))
        self._server_tools.remove_button.setEnabled(selected is not None)
        if selected:
            self.picked.emit(selected)

    def _delete_selected(self) -> None:
        if self.selected:
            self._library.delete(self.selected)
            self.deleted.emit()

    def _remove_selected_server(self) -> None:
        if self.selected:
            address, _, _ = self.selected.name.partition("#")
            self._library.remove_server(address)
