"""What the chat page shows while there is no model, one is on its way, or one has failed."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QLayout

from backend.catalog.fit import Machine
from backend.catalog.starters import Starter, recommended, starter_models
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

_CHOOSE_ANOTHER = "Choose another…"
_FIRST_TITLE = "Start with a model"
_LOOK_DELAY_MS = 100  # so that looking at the computer does not slow the launch


class ModelCard(QFrame):
    def __init__(
        self, state: AppState, open_manager: Callable[[], None], ask_for_token: Callable[[], None]
    ) -> None:
        super().__init__()
        self._model = state.model
        self._library = state.model_library
        self._quick_start = starter_models()[0]
        self._offer = Choice(self._quick_start.name)  # what the main button loads
        self._has_looked = False
        self._last_failure: Failure | None = None
        self._failed_tries = 0

        self._title = label(kind="heading", wrap=True)
        self._dismiss = IconButton("close", "Dismiss", self._model.dismiss_failure, size=24)
        self._detail = label(wrap=True)
        self._bar = progress_bar("Model progress")
        self._token = Button("Enter a token…", ask_for_token, "primary")
        self._go = Button("Download", lambda: self._model.choose(self._offer), "primary")
        self._smaller = Button("Get a smaller one", self._choose_quick_start)
        self._pick = Button(_CHOOSE_ANOTHER, open_manager)
        self._cancel = Button("Cancel", self._model.cancel)
        self.setLayout(self._make_layout())

        self._library.machine_known.connect(self.refresh)
        self._model.changed.connect(self.refresh)
        self._model.progressed.connect(self._show_progress)

    def refresh(self) -> None:
        model = self._model
        is_busy = model.phase is not Phase.IDLE
        failure = None if is_busy else model.failure
        self.setVisible(is_busy or failure is not None or model.info is None)
        self._show_controls(is_busy, failure)
        self._show_looks(failure)
        if is_busy:
            self._show_progress()
        elif failure:
            self._show_failure(failure)
        else:
            self._last_failure = None
            self._offer_a_model()

    def _make_layout(self) -> QLayout:
        buttons = (self._token, self._go, self._smaller, self._pick, self._cancel)
        return column(
            row(self._title, self._dismiss),
            self._detail,
            self._bar,
            row(*buttons, STRETCH, margins=(0, 8, 0, 0)),
            margins=16,
        )

    def _show_controls(self, is_busy: bool, failure: Failure | None) -> None:
        self._bar.setVisible(is_busy)
        self._cancel.setVisible(is_busy)
        self._go.setVisible(not is_busy)
        self._pick.setVisible(not is_busy)
        self._pick.setText(_CHOOSE_ANOTHER)
        self._dismiss.setVisible(failure is not None)
        self._token.setVisible(failure is not None and failure.token_may_help)
        self._smaller.hide()

    def _show_looks(self, failure: Failure | None) -> None:
        """The button that is likeliest to help stands out."""
        styled(self, "error-card" if failure else "card")
        styled(self._detail, "" if failure else "muted")
        loading_may_help = failure is None or failure.int8_may_help or failure.retry_may_help
        needs_another_model = failure is not None and failure.way_out is None
        styled(self._go, "primary" if loading_may_help else "")
        styled(self._pick, "primary" if needs_another_model else "")

    def _show_progress(self) -> None:
        model = self._model
        if model.phase is Phase.IDLE or model.wanted is None:
            return
        verb = "Downloading" if model.phase is Phase.DOWNLOADING else "Loading"
        self._title.setText(f"{verb} {short_name(model.wanted.name)}")
        self._detail.setText(self._describe_progress())
        show_progress(self._bar, model.progress.done, model.progress.total)

    def _describe_progress(self) -> str:
        model = self._model
        progress = model.progress
        if model.phase is Phase.DOWNLOADING and progress.total:
            return model.pace.describe(progress.done, progress.total)
        if model.phase is Phase.DOWNLOADING:
            return "Contacting the hub…"
        if progress.stage == "compile":
            return "Tuning for this computer, which happens only once…"
        return "Reading the weights…" if progress.total else "Getting ready…"

    def _show_failure(self, failure: Failure) -> None:
        self._count_try(failure)
        title = "The model did not load"
        if self._failed_tries > 1:
            title += f" in {self._failed_tries} tries"
        if failure.int8_may_help:
            self._show_offer(title, failure.text, "Load in int8", replace(failure.choice, int8=True))
        else:
            self._show_offer(title, failure.text, "Try again", failure.choice)

    def _count_try(self, failure: Failure) -> None:
        """The same refusal can come back within a moment, and without a count the button would seem dead."""
        if failure is self._last_failure:
            return  # the card is only being drawn again
        is_same_again = failure == self._last_failure
        self._failed_tries = self._failed_tries + 1 if is_same_again else 1
        self._last_failure = failure

    def _offer_a_model(self) -> None:
        last_used = self._model.last_used
        if last_used:
            detail = f"You last used {short_name(last_used.name)}."
            self._show_offer("No model is loaded", detail, "Load it", last_used)
            return
        if not self._has_looked:
            self._has_looked = True
            QTimer.singleShot(_LOOK_DELAY_MS, self, self._library.look_at_machine)
        if self._library.machine:
            self._offer_starters(self._library.machine)
        else:
            self._title.setText(_FIRST_TITLE)
            self._detail.setText("Looking at what this computer can run…")
            self._go.hide()

    def _offer_starters(self, machine: Machine) -> None:
        names_here = self._library.names_here
        best = recommended(machine, starter_models())
        is_best_here = best.name in names_here
        detail = _describe_best(best, is_best_here)
        if best != self._quick_start:
            detail += " The smaller one is quicker, but makes more mistakes."
            self._smaller.setText(_caption_for(self._quick_start, self._quick_start.name in names_here))
            self._smaller.show()
        if names_here - {best.name, self._quick_start.name}:
            self._pick.setText("Use one of yours…")
        self._show_offer(_FIRST_TITLE, detail, "Load it" if is_best_here else "Download", Choice(best.name))

    def _show_offer(self, title: str, detail: str, caption: str, offer: Choice) -> None:
        self._title.setText(title)
        self._detail.setText(detail)
        self._go.setText(caption)
        self._offer = offer

    def _choose_quick_start(self) -> None:
        self._model.choose(Choice(self._quick_start.name))


def _describe_best(starter: Starter, is_here: bool) -> str:
    praise = f"{short_name(starter.name)} is the best starter model for this computer."
    if is_here:
        return f"{praise} It is already here, and works offline."
    return f"{praise} It is a {starter.download_gb} GB download, and then works offline."


def _caption_for(starter: Starter, is_here: bool) -> str:
    name, _, _ = short_name(starter.name).partition("-Instruct")
    return f"Load {name}" if is_here else f"Get {name} ({starter.download_gb} GB)"
