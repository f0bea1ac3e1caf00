"""What the chat page shows while there is no model, one is on its way, or one has failed."""

import re
from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from backend.models.library.fit import recommended, starter_models
from gui.state.app import AppState
from gui.state.model import Choice, Phase, short_name
from gui.views.launchers import Launchers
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


class ModelCard(QFrame):
    def __init__(self, state: AppState, dialogs: Launchers) -> None:
        super().__init__()
        model = self._model = state.model
        self._library = state.model_library
        self._quick_start = starter_models()[0]
        self._offer = Choice(self._quick_start.name)
        self._title, self._detail = label(kind="heading", wrap=True), label(wrap=True)
        self._bar = progress_bar("Model progress")
        self._go = Button("", lambda: model.choose(self._offer), "primary")
        self._better, self._token = (
            Button("Get a larger one", self._take_the_better_one),
            Button("Enter a token…", dialogs.hub_token, "primary"),
        )
        self._pick = Button("Choose another…", dialogs.models)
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
                    self._better,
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
        self._better.hide()
        self._pick.setText("Choose another…")
        self._token.setVisible(wants_token := bool(failure and failure.token_may_help))
        trying_may_help = not failure or failure.int8_may_help or "try again" in failure.text
        styled(self._go, "primary" if trying_may_help else "")
        styled(self._pick, "" if trying_may_help or wants_token else "primary")
        if busy:
            self._show_progress()
        elif failure and failure.int8_may_help:
            self._ask(
                "The model did not load", failure.text, "Load in int8", replace(failure.choice, int8=True)
            )
        elif failure:
            self._ask("The model did not load", failure.text, "Try again", failure.choice)
        elif model.last_used:
            detail = f"You last used {short_name(model.last_used.name)}."
            self._ask("No model is loaded", detail, "Load it", model.last_used)
        else:
            self._offer_starters()

    def _offer_starters(self) -> None:
        starter, machine, here = self._quick_start, self._library.machine, self._library.names_here
        is_here = starter.name in here
        cost = "is already here, and" if is_here else f"is a {starter.download_gb} GB download, and then"
        detail = (
            f"{short_name(starter.name)} is a small model that runs on any computer. It {cost} works offline."
        )
        if machine and (best := recommended(machine)) != starter:
            detail += " This computer can also run a larger one, which answers better."
            name = re.sub(r"-Instruct.*", "", short_name(best.name))
            self._better.setText(
                f"Load {name}" if best.name in here else f"Get {name} ({best.download_gb} GB)"
            )
            self._better.show()
        if here - {starter.name}:
            self._pick.setText("Use one of yours…")
        self._ask("Start with a model", detail, "Load it" if is_here else "Download", Choice(starter.name))
        QTimer.singleShot(100, self, self._library.look_at_machine)  # so that it does not slow the launch

    def _take_the_better_one(self) -> None:
        if machine := self._library.machine:
            self._model.choose(Choice(recommended(machine).name))

    def _ask(self, title: str, detail: str, action: str, offer: Choice) -> None:
        self._title.setText(title)
        self._detail.setText(detail)
        self._go.setText(action)
        self._offer = offer

    def _show_progress(self) -> None:
        model, progress = self._model, self._model.progress
        if model.phase is Phase.IDLE or model.wanted is None:
            return
        if model.phase is Phase.DOWNLOADING:
            verb, sizes = "Downloading", model.pace.describe(progress.done, progress.total)
            detail = sizes if progress.total else "Contacting the hub…"
        elif progress.stage == "compile":
            verb, detail = "Loading", "Tuning for this computer, which happens only once…"
        else:
            verb, detail = "Loading", "Reading the weights…" if progress.total else "Getting ready…"
        self._title.setText(f"{verb} {short_name(model.wanted.name)}")
        self._detail.setText(detail)
        show_progress(self._bar, progress.done, progress.total)
