"""Which model is loaded, or on its way."""

import asyncio
import re
import threading
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError
from backend.catalog.locate import canonical_name, find_on_disk, is_on_server, locate
from backend.catalog.ollama import ollama_name
from backend.errors import DeviceError, NotEnoughMemoryError, brief
from backend.loading.info import ModelInfo
from backend.progress import LoadProgress, Reporter
from gui.state.models.devices import AUTOMATIC, CPU
from gui.state.models.pace import Pace
from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver
from gui.worker import Worker

_RECENT_MODELS = 6


class Phase(Enum):
    IDLE = auto()
    DOWNLOADING = auto()
    LOADING = auto()


@dataclass(frozen=True)
class Choice:
    name: str
    int8: bool | None = None


@dataclass(frozen=True)
class Failure:
    choice: Choice
    text: str
    int8_may_help: bool

    @property
    def token_may_help(self) -> bool:
        return "access token" in self.text

    @property
    def trying_again_may_help(self) -> bool:
        return "try again" in self.text


def short_name(name: str) -> str:
    last = re.split(r"[\\/#]", name.rstrip("\\/"))[-1]
    if last.startswith("sha256-"):
        return ollama_name(name) or last
    return last.rpartition(":")[2].removesuffix(".gguf") if last.endswith(".gguf") else last


def describe_placement(info: ModelInfo) -> str:
    if info.server:
        return f"Sends text to {info.server}" if info.leaves_computer else f"Server at {info.server}"
    return f"{'int8' if info.int8 else info.float_format} · {info.device.upper()}"


class ModelState(QObject):
    changed = Signal()
    progressed = Signal()
    unloading = Signal()

    def __init__(self, worker: Worker, saver: Saver, notices: Notices) -> None:
        super().__init__()
        self._worker = worker
        self._saver = saver
        self._notices = notices
        self.phase = Phase.IDLE
        self.info: ModelInfo | None = None  # set whenever a model can answer, also during a download
        self.wanted: Choice | None = None
        self.progress = LoadProgress("load")
        self.pace = Pace()
        self.failure: Failure | None = None
        self._last_loaded: Choice | None = None
        self._loaded_for = AUTOMATIC.name  # what `device` was when the model in use was loaded
        self._refused: Choice | None = None  # it did not load, because the chosen device does not work
        self._may_download = False
        self._task: asyncio.Task[None] | None = None
        self._cancel = threading.Event()

    @property
    def recent(self) -> list[str]:
        return list(self._saver.preferences.get("recent_models", []))

    @property
    def last_used(self) -> Choice | None:
        return Choice(self.recent[0], self._saver.preferences.get("int8")) if self.recent else None

    @property
    def device(self) -> str:
        """The user's choice for every model on this computer. `info.device` is where one really is."""
        return str(self._saver.preferences.get("device", AUTOMATIC.name))

    def restore(self) -> None:
        """Brings back the last model, without touching the network."""
        self._last_loaded = self.last_used
        if self.last_used:
            self._begin(self.last_used, may_download=False)

    def choose(self, choice: Choice) -> None:
        self.failure = None
        self._refused = None
        self._notices.dismiss("device")
        is_loaded = self.info and choice in (self._last_loaded, Choice(self.info.name, self.info.int8))
        if is_loaded and not self._may_move():
            self.cancel()
        else:
            self._begin(choice, may_download=True)

    def choose_device(self, device: str) -> None:
        """Moves the model that is loaded, is being read, or did not load on the last device."""
        self._saver.set_preference("device", device)
        if self.phase is Phase.LOADING and self.wanted:
            self._begin(self.wanted, self._may_download)
        elif self.phase is Phase.DOWNLOADING:
            return  # it goes to the new device once it has arrived
        elif self._refused:
            self.choose(self._refused)
        elif self.failure and self.info is None:
            self.choose(self.failure.choice)
        elif self._may_move():
            self.reload()

    def reload(self) -> None:
        if self.info and self._last_loaded:
            self._begin(self._last_loaded, may_download=False)

    def unload(self) -> None:
        self.abandon()
        self.unloading.emit()
        self.info = self.wanted = self._last_loaded = self._refused = None
        self._notices.dismiss("model")
        self._notices.dismiss("device")
        self._worker.unload()
        self._enter(Phase.IDLE)

    def forget(self, name: str) -> None:
        """For a deleted model or a removed server. A repository's id also stands for its GGUF file."""

        def goes(other: str) -> bool:
            return other in (name, name.partition(":")[0]) or other.startswith(f"{name}#")

        self._saver.set_preference("recent_models", [other for other in self.recent if not goes(other)])
        if self._last_loaded and goes(self._last_loaded.name):
            self._last_loaded = None
        if self._refused and goes(self._refused.name):
            self._refused = None
        if self.info and goes(self.info.name):
            self.unload()
        elif self.wanted and goes(self.wanted.name):
            self.cancel()
            self.wanted = None

    def cancel(self) -> None:
        self.abandon()
        self._settle()

    def abandon(self) -> None:
        self._cancel.set()
        if self._task:
            self._task.cancel()

    def dismiss_failure(self) -> None:
        self.failure = None
        self.changed.emit()

    def _begin(self, choice: Choice, may_download: bool) -> None:
        self.abandon()
        self._cancel = threading.Event()
        self.wanted = choice
        self._may_download = may_download
        self._enter(Phase.LOADING)
        self._task = self._worker.loop.create_task(self._bring_up(choice, may_download, self._cancel))

    async def _bring_up(self, choice: Choice, may_download: bool, cancel: threading.Event) -> None:
        worker = self._worker
        on_progress = partial(self._on_progress, cancel)
        try:
            name = canonical_name(choice.name)
            # The files are fetched and checked first, so that a mistake leaves the old model loaded.
            if not is_on_server(name):
                if not may_download and not await worker.elsewhere(lambda: find_on_disk(name)):
                    raise CaesuraError(f"{name} is no longer on this computer; try again to download it.")
                report = Reporter(partial(worker.mailbox.post, on_progress), cancel)
                await worker.elsewhere(lambda: locate(name, report))
            if (
                self.phase is not Phase.DOWNLOADING
            ):  # after a download, a reply that has begun meanwhile may finish
                self.unloading.emit()
            self._notices.dismiss("model")
            self.info = None
            self._enter(Phase.LOADING)
            self._loaded_for = self.device
            self.info = await worker.load(name, choice.int8, on_progress, cancel, self.device)
        except DeviceError as error:
            self._task = None
            self._offer_another_device(choice, error)
        except Exception as error:
            text = str(error)
            if not isinstance(error, CaesuraError):
                text = f"{choice.name} could not be loaded ({brief(error)}); choose another model."
            self.failure = Failure(choice, text, isinstance(error, NotEnoughMemoryError) and "int8" in text)
            self._task = None
            self._settle()
        else:
            self._last_loaded = Choice(name, choice.int8)
            recent = [name, *(other for other in self.recent if other != name)]
            self._saver.set_preference("recent_models", recent[:_RECENT_MODELS])
            self._saver.set_preference("int8", choice.int8)
            self._show_placement_notice(self.info)
            self._enter(Phase.IDLE)

    def _may_move(self) -> bool:
        """Whether loading the model in use again could put it elsewhere. A notice tells of a makeshift."""
        if self.info is None or self.info.server:
            return False
        return self._loaded_for != self.device or bool(self.info.notice)

    def _show_placement_notice(self, info: ModelInfo) -> None:
        if not info.notice:
            return
        notice = Notice("model", info.notice, stays=True)
        if info.device == CPU.name:  # or it would come back at every launch
            keep_to_cpu = partial(self._saver.set_preference, "device", CPU.name)
            notice = replace(notice, action_label="Always use the CPU", action=keep_to_cpu)
        self._notices.show(notice)

    def _offer_another_device(self, choice: Choice, error: DeviceError) -> None:
        self._refused = choice
        choose_for_me = partial(self.choose_device, AUTOMATIC.name)
        self._notices.show(Notice("device", str(error), True, "Choose automatically", choose_for_me))
        if self._last_loaded and is_on_server(self._last_loaded.name):
            self._settle()
        else:  # the device would refuse the last model too
            self._enter(Phase.IDLE)

    def _settle(self) -> None:
        """After a failed or cancelled switch, goes back once to the model that worked."""
        if self.info is None and self._last_loaded and self._last_loaded != self.wanted:
            previous = self._last_loaded
            self._last_loaded = None
            self._begin(previous, may_download=False)
        else:
            self._enter(Phase.IDLE)

    def _on_progress(self, cancel: threading.Event, progress: LoadProgress) -> None:
        if cancel.is_set():
            return
        if progress.stage == "download" and self.phase is not Phase.DOWNLOADING:
            self._enter(Phase.DOWNLOADING)
        self.progress = progress
        self.pace.note(progress.done)
        self.progressed.emit()

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self.progress = LoadProgress("load")
        self.pace = Pace()
        self.changed.emit()
