"""The models that can be chosen: on this computer, on the hub, and on servers."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, CancelledError
from backend.catalog import installed as catalog
from backend.catalog.fit import Fit, Machine, recommended, starter_models, this_machine
from backend.catalog.listing import MAY_FIT, Listing
from backend.catalog.locate import canonical_name, find_on_disk, is_on_server
from backend.configuration.models_file import changing_library
from backend.configuration.secrets import HUB, NO_KEYRING, keep_secret
from backend.errors import brief
from gui.state.latest import LatestJob
from gui.state.models.devices import CPU
from gui.state.models.model import ModelState, short_name
from gui.state.notices import Notice, Notices
from gui.worker import Worker

Found = tuple[list[Listing], str]  # with a word on how it went
_log = logging.getLogger(__name__)


class ModelLibrary(QObject):
    found = Signal(list, str)
    machine_known = Signal()
    token_changed = Signal(str)  # with a sentence that says how
    download_known = Signal(str)  # the hub id that loading would download, or nothing

    def __init__(self, worker: Worker, model: ModelState, notices: Notices) -> None:
        super().__init__()
        self._worker = worker
        self._model = model
        self._notices = notices
        self.machine: Machine | None = None
        self.names_here: set[str] = set()
        self._doomed: dict[str, Listing] = {}  # by the topic of the notice that can still undo it
        self._download_check: LatestJob[str] = LatestJob(worker, self.download_known.emit)
        notices.changed.connect(self._delete_what_is_due)

    def look_at_machine(self) -> None:
        """Its memory and its models. Asking a graphics driver can take a second."""

        def take(found: tuple[Machine, set[str]]) -> None:
            self.machine, self.names_here = found
            self.machine_known.emit()

        device = self._model.device
        LatestJob(self._worker, take).start(lambda: (_machine_for(device), _names_here()))

    def look_at_memory(self) -> None:
        """Other programs come and go, so a list asks again how much they have left."""

        def take(machine: Machine) -> None:
            self.machine = machine
            self.machine_known.emit()

        LatestJob(self._worker, take).start(partial(_machine_for, self._model.device))

    def check_for_download(self, typed: str) -> None:
        """Looks only at the disk, and answers with `download_known`."""
        self._download_check.start(partial(_name_to_download, typed))

    def best_of(self, listings: list[Listing]) -> Listing | None:
        """Of models on disk, the one to offer: the first that is sure to fit, or else one that may."""
        usable = [each for each in listings if each.parameters and not each.obstacle]
        # Those used before come first, and then the starters, which are known to chat well.
        preferred = [*self._model.recent, *(starter.name for starter in reversed(starter_models()))]
        usable.sort(key=lambda each: preferred.index(each.name) if each.name in preferred else len(preferred))
        for verdicts in ((Fit.AS_IT_IS, Fit.IN_INT8), (MAY_FIT, Fit.SLOWLY, Fit.NEEDS_ROOM)):
            for listing in usable:
                if listing.verdict(self.machine) in verdicts:
                    return listing
        return None if self.machine else min(usable, key=lambda each: not each.is_certain, default=None)

    def list_on_disk(self) -> None:
        on_disk = self._on_disk()
        self._look(lambda: (on_disk(), ""))

    def _on_disk(self) -> Callable[[], list[Listing]]:
        """Work for another thread. It lists the models used last first, and none that awaits deletion."""
        hidden = {listing.name for listing in self._doomed.values()}
        recent = self._model.recent

        def on_disk() -> list[Listing]:
            shown = (each for each in catalog.models_on_disk() if each.name not in hidden)
            return sorted(shown, key=lambda each: [*recent, each.name].index(each.name))

        return on_disk

    def list_starters(self, note: str = "") -> None:
        device = self._model.device
        self._look(lambda: (_starter_listings(_machine_for(device)), note))

    def search(self, query: str) -> None:
        def ask_the_hub() -> Found:
            from backend.catalog.hub.search import search_hub

            return search_hub(query), ""

        self._look(ask_the_hub)

    def list_servers(self, note: str = "") -> None:
        from backend.catalog import servers

        self._look(lambda: (servers.models_on_servers(), note))

    def add_server(
        self, address: str, key: str, cancel: threading.Event, then: Callable[[str], None]
    ) -> None:
        """`then` gets why it was not added, or nothing. After a cancel it is not called."""
        from backend.catalog import servers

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
        from backend.catalog import servers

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
            note = ""
            if for_downloads:
                note = f"Downloads now go to {folder}."
            elif not catalog.has_models(folder):
                note = f"No model was found in {folder}, or up to four folders below it."
            return on_disk(), note

        on_disk = self._on_disk()
        self._look(add)

    def forget_folder(self, folder: str) -> None:
        def forget() -> Found:
            with changing_library() as library:
                library.folders = [other for other in library.folders if other != folder]
                if library.download_folder == folder:
                    library.download_folder = ""
            return on_disk(), f"{folder} is no longer used. Its files are as they were."

        on_disk = self._on_disk()
        self._look(forget)

    def set_hub_token(self, token: str, then: Callable[[str], None]) -> None:
        """`then` gets why it was not kept, or nothing. An empty token removes the one before."""
        outcome: list[str] = []

        def keep() -> None:
            if not keep_secret(HUB, token):
                outcome.append(NO_KEYRING)
            elif token.strip():
                outcome.append("The token is in your system's keyring.")
            else:
                outcome.append("Caesura now keeps no token.")

        def go_on(failure: str) -> None:
            if not failure:
                self._notices.show(Notice("token", outcome[0]))
                self.token_changed.emit(outcome[0])
                if self._model.failure and self._model.failure.token_may_help:
                    self._model.choose(self._model.failure.choice)
            then(failure)

        LatestJob(self._worker, go_on).start(lambda: _failure_of(keep))

    def set_template(self, template: str) -> None:
        """For the loaded model, which is loaded again. An empty one brings its own back."""
        info = self._model.info
        if info is None:
            raise CaesuraError("The model is no longer loaded; load it, then change its template.")
        _check_template(template)
        with changing_library() as library:
            library.templates.pop(info.name, None)
            if template.strip():
                library.templates[info.name] = template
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
        listing = self._doomed.pop(topic, None)
        wanted = self._model.wanted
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
            except Exception as error:
                return [], _sentence_for(error)

        def show(found: Found) -> None:
            if self._latest is attempt:
                self.found.emit(*found)

        self._latest = attempt
        LatestJob(self._worker, show).start(attempt)


def _machine_for(device: str) -> Machine:
    """A GPU is no help to someone who has chosen the CPU."""
    machine = this_machine()
    return replace(machine, gpu_memory=0) if device == CPU.name else machine


def _names_here() -> set[str]:
    with suppress(CaesuraError):  # the list of models says what is wrong
        return {each.name for each in catalog.models_on_disk() if each.parameters and not each.obstacle}
    return set()


def _name_to_download(typed: str) -> str:
    with suppress(CaesuraError, OSError):  # loading says what is wrong
        name = canonical_name(typed)
        if not (is_on_server(name) or Path(name).is_absolute() or find_on_disk(name)):
            return name
    return ""


def _starter_listings(machine: Machine) -> list[Listing]:
    best = recommended(machine)
    here = _names_here()
    listings = []
    for starter in sorted(starter_models(), key=lambda starter: (starter != best, starter.parameters)):
        source = "Best for this computer" if starter == best else starter.purpose
        if starter.name in here:
            source += " · downloaded"
        listings.append(
            Listing(
                starter.name,
                short_name(starter.name),
                source,
                starter.parameters,
                disk_bytes=2 * starter.parameters,
                context=starter.context,
                licence=starter.licence,
            )
        )
    return listings


def _failure_of(work: Callable[[], None]) -> str:
    try:
        work()
    except CancelledError:
        return ""
    except Exception as error:
        return _sentence_for(error)
    return ""


def _sentence_for(error: Exception) -> str:
    """Whatever went wrong on another thread, the button that began the work must get an answer."""
    if isinstance(error, CaesuraError):
        return str(error)
    _log.error("Work on the list of models failed", exc_info=error)
    return f"That did not work ({brief(error)}); try again."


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
