"""The models that can be chosen: on this computer, on the hub, and on servers."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError
from backend.models.library import catalog
from backend.models.library.catalog import Listing
from backend.models.library.fit import Machine, recommended, starter_models, this_machine
from backend.models.library.secrets import HUB, keep_secret
from backend.models.library.settings import changing_library, read_library
from gui.state.latest import LatestJob
from gui.state.model import ModelState
from gui.state.notices import Notice, Notices
from gui.worker import Worker

NO_KEYRING = "This system has no keyring, so the key is kept only until Caesura closes."
_UNENCRYPTED = "This address is http, so your messages and any key cross the network unencrypted."
Found = tuple[list[Listing], str]  # with a word on how it went


class ModelLibrary(QObject):
    found = Signal(list, str)
    machine_known = Signal()

    def __init__(self, worker: Worker, model: ModelState, notices: Notices) -> None:
        super().__init__()
        self._worker, self._model, self._notices = worker, model, notices
        self.machine: Machine | None = None
        self._doomed: dict[str, Listing] = {}  # by the topic of the notice that can still undo it
        notices.changed.connect(self._delete_what_is_due)

    def look_at_machine(self) -> None:
        """Asking a graphics driver can take a second."""

        def take(machine: Machine) -> None:
            self.machine = machine
            self.machine_known.emit()

        if not self.machine:
            LatestJob(self._worker, take).start(this_machine)

    def list_on_disk(self) -> None:
        hidden = {listing.name for listing in self._doomed.values()}
        self._look(lambda: ([each for each in catalog.models_on_disk() if each.name not in hidden], ""))

    def list_starters(self) -> None:
        def starters() -> Found:
            best = recommended(this_machine())
            listed = sorted(starter_models(), key=lambda starter: (starter != best, starter.parameters))
            purposes = (
                "Recommended for this computer" if starter == best else starter.purpose for starter in listed
            )
            return [
                Listing(
                    s.name,
                    s.name.rpartition("/")[2],
                    purpose,
                    s.parameters,
                    2 * s.parameters,
                    s.context,
                    s.licence,
                )
                for s, purpose in zip(listed, purposes, strict=True)
            ], ""

        self._look(starters)

    def search(self, query: str) -> None:
        def ask_the_hub() -> Found:
            from backend.models.library.hub_search import search_hub

            return search_hub(query), ""

        self._look(ask_the_hub)

    def list_servers(self, new: tuple[str, str] | None = None) -> None:
        """`new` is an address and a key. It is kept only if the server answers."""
        self._look(lambda: _on_servers(new))

    def remove_server(self, address: str) -> None:
        def remove() -> Found:
            keep_secret(address, "")
            with changing_library() as library:
                library.servers = [other for other in library.servers if other != address]
            return _on_servers(None)

        self._model.forget(address)
        self._look(remove)

    def add_folder(self, folder: Path, for_downloads: bool = False) -> None:
        """Earlier download folders stay in the list, so that their models do."""

        def add() -> Found:
            with changing_library() as library:
                library.folders = list(dict.fromkeys([*library.folders, str(folder)]))
                library.download_folder = str(folder) if for_downloads else library.download_folder
            return catalog.models_on_disk(), f"Downloads now go to {folder}." if for_downloads else ""

        self._look(add)

    def forget_folder(self, folder: str) -> None:
        with changing_library() as library:
            library.folders = [other for other in library.folders if other != folder]
            library.download_folder = "" if library.download_folder == folder else library.download_folder
        self.list_on_disk()

    def set_hub_token(self, token: str) -> None:
        def keep() -> Notice:
            try:
                return Notice(
                    "token",
                    "The token is in your system's keyring." if keep_secret(HUB, token) else NO_KEYRING,
                )
            except CaesuraError as error:
                return Notice("token", str(error), is_error=True)

        def go_on(notice: Notice) -> None:
            self._notices.show(notice)
            if (failure := self._model.failure) and failure.token_may_help and not notice.is_error:
                self._model.choose(failure.choice)

        LatestJob(self._worker, go_on).start(keep)

    def set_template(self, template: str) -> None:
        """For the loaded model, which is loaded again. An empty one brings its own back."""
        if info := self._model.info:
            _check_template(template)
            with changing_library() as library:
                library.templates = {
                    name: kept for name, kept in library.templates.items() if name != info.name
                }
                library.templates |= {info.name: template} if template.strip() else {}
            self._model.reload()

    def delete(self, listing: Listing) -> None:
        def undo() -> None:
            self._doomed.pop(topic, None)
            self.list_on_disk()

        topic = f"deleted {listing.name}"
        self._model.forget(listing.name)
        self._notices.show(Notice(topic, f"Deleted {listing.label}.", False, "Undo", undo))
        self._doomed[topic] = listing
        self.list_on_disk()

    def finish_deleting(self) -> None:
        while self._doomed:
            with suppress(CaesuraError):
                catalog.delete_download(self._doomed.popitem()[1])

    def _delete_what_is_due(self) -> None:
        for topic in self._doomed.keys() - self._notices.showing.keys():
            self._worker.loop.call_soon(self._delete, topic)  # after Undo, if that is why the notice went

    def _delete(self, topic: str) -> None:
        listing, wanted = self._doomed.pop(topic, None), self._model.wanted
        if listing and not (wanted and wanted.name == listing.name):
            LatestJob(self._worker, self._report).start(
                lambda: _failure_of(lambda: catalog.delete_download(listing))
            )

    def _report(self, failure: str) -> None:
        if failure:
            self._notices.show(Notice("model", failure, is_error=True))

    def _look(self, work: Callable[[], Found]) -> None:
        """Each look has a thread of its own, so that a silent server holds up no other list."""

        def attempt() -> Found:
            try:
                return work()
            except CaesuraError as error:
                return [], str(error)

        def show(found: Found) -> None:
            if self._latest is attempt:
                self.found.emit(*found)

        self._latest = attempt
        LatestJob(self._worker, show).start(attempt)


def _failure_of(work: Callable[[], None]) -> str:
    try:
        work()
    except CaesuraError as error:
        return str(error)
    return ""


def _check_template(template: str) -> None:
    from jinja2 import Environment, TemplateSyntaxError

    try:
        Environment(extensions=["jinja2.ext.loopcontrols"]).parse(template)
    except TemplateSyntaxError as error:
        raise CaesuraError(
            f"Line {error.lineno} of the template is not valid ({error.message}); correct it."
        ) from error
    if template.strip() and "messages" not in template:
        raise CaesuraError(
            "The template never uses `messages`, so the model would not see the chat; correct it."
        )


def _on_servers(new: tuple[str, str] | None) -> Found:
    from backend.models.servers.client import Client, base_address
    from backend.models.servers.model import context_of

    listings, notes = [], []
    if new:
        try:
            address, key = base_address(new[0]), new[1].strip()
            (client := Client(address, key or None)).models()
            notes += [NO_KEYRING] if key and not keep_secret(address, key) else []
            notes += [_UNENCRYPTED] if address.startswith("http:") and not client.is_local else []
            with changing_library() as library:
                library.servers = list(dict.fromkeys([address, *library.servers]))
        except CaesuraError as error:
            notes.append(str(error))
    for client in map(Client, read_library().servers):
        try:
            models = client.models()
            listings += [
                Listing(f"{client.address}#{m['id']}", m["id"], client.host, context=context_of(m))
                for m in models
            ]
            listings += [] if models else [Listing(client.address, client.host, obstacle="No models")]
        except CaesuraError as error:
            listings.append(Listing(client.address, client.host, str(error), obstacle="No answer"))
    return listings, " ".join(notes)
