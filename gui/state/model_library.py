"""The models that can be chosen: on this computer, on the hub, and on servers."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError
from backend.models.library import catalog
from backend.models.library.catalog import Listing
from backend.models.library.fit import Machine, recommended, starter_models, this_machine
from backend.models.library.secrets import HUB, NO_KEYRING, keep_secret
from backend.models.library.settings import changing_library
from gui.state.latest import LatestJob
from gui.state.model import ModelState, short_name
from gui.state.notices import Notice, Notices
from gui.worker import Worker

Found = tuple[list[Listing], str]  # with a word on how it went


class ModelLibrary(QObject):
    found = Signal(list, str)
    machine_known = Signal()

    def __init__(self, worker: Worker, model: ModelState, notices: Notices) -> None:
        super().__init__()
        self._worker, self._model, self._notices = worker, model, notices
        self.machine: Machine | None = None
        self.names_here: set[str] = set()
        self._doomed: dict[str, Listing] = {}  # by the topic of the notice that can still undo it
        notices.changed.connect(self._delete_what_is_due)

    def look_at_machine(self) -> None:
        """Its memory and its models. Asking a graphics driver can take a second."""

        def take(found: tuple[Machine, set[str]]) -> None:
            if found != (self.machine, self.names_here):
                self.machine, self.names_here = found
                self.machine_known.emit()

        LatestJob(self._worker, take).start(lambda: (this_machine(), _names_here()))

    def list_on_disk(self) -> None:
        """Those used last come first."""
        hidden, recent = {listing.name for listing in self._doomed.values()}, self._model.recent

        def on_disk() -> Found:
            shown = (each for each in catalog.models_on_disk() if each.name not in hidden)
            return sorted(shown, key=lambda each: [*recent, each.name].index(each.name)), ""

        self._look(on_disk)

    def list_starters(self) -> None:
        self._look(lambda: (_starter_listings(), ""))

    def search(self, query: str) -> None:
        def ask_the_hub() -> Found:
            from backend.models.library.hub_search import search_hub

            return search_hub(query), ""

        self._look(ask_the_hub)

    def list_servers(self, note: str = "") -> None:
        from backend.models.library import servers

        self._look(lambda: (servers.models_on_servers(), note))

    def add_server(
        self, address: str, key: str, cancel: threading.Event, then: Callable[[str], None]
    ) -> None:
        """`then` gets why it was not added, or nothing. After a cancel it is not called."""
        from backend.models.library import servers

        notes: list[str] = []

        def finish(failure: str) -> None:
            if cancel.is_set():
                return
            then(failure)
            if not failure:
                self.list_servers(*notes)

        LatestJob(self._worker, finish).start(
            lambda: _failure_of(lambda: notes.append(servers.add_server(address, key, cancel)))
        )

    def remove_server(self, address: str) -> None:
        from backend.models.library import servers

        def remove() -> Found:
            servers.remove_server(address)
            return servers.models_on_servers(), ""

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
        self.look_at_machine()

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


def _names_here() -> set[str]:
    with suppress(CaesuraError):  # the list of models says what is wrong
        return {each.name for each in catalog.models_on_disk() if each.parameters and not each.obstacle}
    return set()


def _starter_listings() -> list[Listing]:
    best, here, listings = recommended(this_machine()), _names_here(), []
    for each in sorted(starter_models(), key=lambda starter: (starter != best, starter.parameters)):
        purpose = "Best for this computer" if each == best else each.purpose
        source, size = purpose + " · downloaded" * (each.name in here), 2 * each.parameters
        label = short_name(each.name)
        listings.append(Listing(each.name, label, source, each.parameters, size, each.context, each.licence))
    return listings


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
