"""What the chat page shows while there is no model, one is on its way, or one has failed."""

import re
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from backend.catalog.fit import Starter, recommended, starter_models
from gui.state.app import AppState
from gui.state.models.choice import Choice, Failure
from gui.state.models.labels import short_name
from gui.state.models.model import Phase
from gui.views.widgets import (
    STRETCH,
    Button,
    IconButton,
    column,
    label,
    progress_bar,
    row,
    show_progress,
    styled,
)


def _offer_of(starter: Starter, is_here: bool) -> str:
    name = re.sub(r"-Instruct.*", "", short_name(starter.name))
    return f"Load {name}" if is_here else f"Get {name} ({starter.download_gb} GB)"


class ModelCard(QFrame):
    def __init__(
        self, state: AppState, open_manager: Callable[[], None], ask_for_token: Callable[[], None]
    ) -> None:
        super().__init__()
        model = self._model = state.model
        self._library = state.model_library
        self._quick_start = starter_models()[0]
        self._offer = Choice(self._quick_start.name)
        self._has_looked = False
        self._last_failure: Failure | None = None
        self._failed_tries = 0
        self._title = label(kind="heading", wrap=True)
        self._detail = label(wrap=True)
        self._bar = progress_bar("Model progress")
        self._go = Button("Download", lambda: model.choose(self._offer), "primary")
        self._smaller = Button("Get a smaller one", lambda: model.choose(Choice(self._quick_start.name)))
        self._token = Button("Enter a token…", ask_for_token, "primary")
        self._pick = Button("Choose another…", open_manager)
        self._cancel = Button("Cancel", model.cancel)
        self._dismiss = IconButton("close", "Dismiss", model.dismiss_failure, size=24)
        self.setLayout(
            column(
                row(self._title, self._dismiss),
                self._detail,
                self._bar,
                row(
                    self._token,
                    self._go,
                    self._smaller,
                    self._pick,
                    self._cancel,
                    STRETCH,
                    margins=(0, 8, 0, 0),
                ),
                margins=(16, 16, 16, 16),
            )
        )
        self._library.machine_known.connect(self.refresh)
        model.changed.connect(self.refresh)
        model.progressed.connect(self._show_progress)

    def refresh(self) -> None:
        model = self._model
        busy = model.phase is not Phase.IDLE
        failure = None if busy else model.failure
        self.setVisible(busy or failure is not None or model.info is None)
        styled(self, "error-card" if failure else "card")
        styled(self._detail, "" if failure else "muted")
        for widget in (self._bar, self._cancel):
            widget.setVisible(busy)
        for widget in (self._go, self._pick):
            widget.setVisible(not busy)
        self._dismiss.setVisible(failure is not None)
        self._smaller.hide()
        self._pick.setText("Choose another…")
        self._token.setVisible(wants_token := bool(failure and failure.token_may_help))
        trying_may_help = not failure or failure.int8_may_help or failure.retry_may_help
        styled(self._go, "primary" if trying_may_help else "")
        styled(self._pick, "" if trying_may_help or wants_token else "primary")
        if not (busy or failure):
            self._last_failure = None
        if busy:
            self._show_progress()
        elif failure:
            self._show_failure(failure)
        elif model.last_used:
            detail = f"You last used {short_name(model.last_used.name)}."
            self._ask("No model is loaded", detail, "Load it", model.last_used)
        else:
            self._offer_starters()

    def _show_failure(self, failure: Failure) -> None:
        # A refusal can come back within a moment, and without a count the button would seem dead.
        if failure is not self._last_failure:
            self._failed_tries = self._failed_tries + 1 if failure == self._last_failure else 1
            self._last_failure = failure
        title = "The model did not load"
        if self._failed_tries > 1:
            title += f" in {self._failed_tries} tries"
        if failure.int8_may_help:
            self._ask(title, failure.text, "Load in int8", replace(failure.choice, int8=True))
        else:
            self._ask(title, failure.text, "Try again", failure.choice)

    def _offer_starters(self) -> None:
        if not self._has_looked:
            self._has_looked = True
            QTimer.singleShot(100, self, self._library.look_at_machine)  # so that it does not slow the launch
        machine = self._library.machine
        if machine is None:
            self._title.setText("Start with a model")
            self._detail.setText("Looking at what this computer can run…")
            self._go.hide()
            return

        here = self._library.names_here
        best = recommended(machine, starter_models())
        cost = (
            "is already here, and" if best.name in here else f"is a {best.download_gb} GB download, and then"
        )
        detail = (
            f"{short_name(best.name)} is the best starter model for this computer. It {cost} works offline."
        )
        if best != self._quick_start:
            detail += " The smaller one is quicker, but makes more mistakes."
            self._smaller.setText(_offer_of(self._quick_start, self._quick_start.name in here))
            self._smaller.show()
        if here - {best.name, self._quick_start.name}:
            self._pick.setText("Use one of yours…")
        self._ask(
            "Start with a model", detail, "Load it" if best.name in here else "Download", Choice(best.name)
        )

    def _ask(self, title: str, detail: str, action: str, offer: Choice) -> None:
        self._title.setText(title)
        self._detail.setText(detail)
        self._go.setText(action)
        self._offer = offer

    def _show_progress(self) -> None:
        model = self._model
        progress = self._model.progress
        if model.phase is Phase.IDLE or model.wanted is None:
            return
        if model.phase is Phase.DOWNLOADING:
            verb = "Downloading"
            sizes = model.pace.describe(progress.done, progress.total)
            detail = sizes if progress.total else "Contacting the hub…"
        elif progress.stage == "compile":
            verb = "Loading"
            detail = "Tuning for this computer, which happens only once…"
        else:
            verb = "Loading"
            detail = "Reading the weights…" if progress.total else "Getting ready…"
        self._title.setText(f"{verb} {short_name(model.wanted.name)}")
        self._detail.setText(detail)
        show_progress(self._bar, progress.done, progress.total)
