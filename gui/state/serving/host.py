"""Lends the window's model to the server, and loads the one that a request names."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, Qt

from backend import CaesuraError, CancelledError, Model
from gui.state.models.choice import Choice
from gui.state.models.labels import short_name
from gui.state.models.model import ModelState, Phase
from gui.state.notices import Notice, Notices
from gui.state.replies.replies import Replies
from gui.worker import Worker

_TOPIC = "a program's model"


@dataclass
class _Wish:
    """A request's wish for another model."""

    name: str
    outcome: Future[Model] = field(default_factory=Future)
    has_begun: bool = False
    before: Choice | None = None  # the model that had to make way


class WindowHost(QObject):
    """A `ModelHost`. The user comes first: a wish waits for their reply and their own choice of model."""

    def __init__(self, worker: Worker, model: ModelState, replies: Replies, notices: Notices) -> None:
        super().__init__()
        self._worker = worker
        self._model = model
        self._replies = replies
        self._notices = notices
        self._wish: _Wish | None = None
        # Queued, since both signals also come in the middle of a change.
        for signal in (model.changed, replies.changed):
            signal.connect(self._pursue, Qt.ConnectionType.QueuedConnection)

    @property
    def model(self) -> Model | None:
        return self._worker.model

    def load(self, name: str) -> Model:
        """Called on a thread of the server."""
        wish = _Wish(name)
        self._worker.mailbox.post(self._take, wish)
        return wish.outcome.result()

    def give_up(self) -> None:
        """Lets the server's thread go. A model that has begun to load goes on."""
        wish = self._wish
        self._wish = None
        if wish:
            wish.outcome.set_exception(CancelledError())

    def _take(self, wish: _Wish) -> None:
        self.give_up()
        self._wish = wish
        self._pursue()

    def _pursue(self) -> None:
        wish = self._wish
        if wish is None or self._model.phase is not Phase.IDLE:
            return
        loaded = self.model
        if loaded and self._model.info and loaded.info.name == wish.name:
            self._wish = None
            self._tell_of(wish)
            wish.outcome.set_result(loaded)
        elif wish.has_begun:
            self._fail(wish)
        elif self._replies.active is None:
            wish.has_begun = True
            wish.before = self._model.last_used if self._model.info else None
            self._model.choose(Choice(wish.name), may_download=False)

    def _fail(self, wish: _Wish) -> None:
        """It did not load, or the user cancelled it or chose another."""
        failure = self._model.failure
        if failure is None or failure.choice.name != wish.name:
            self.give_up()
            return
        self._wish = None
        wish.outcome.set_exception(CaesuraError(failure.text, way_out=failure.way_out))

    def _tell_of(self, wish: _Wish) -> None:
        if wish.before is None:
            return
        text = f"Another program asked for {short_name(wish.name)}, so that model is loaded now."
        go_back = partial(self._model.choose, wish.before)
        self._notices.show(Notice(_TOPIC, text, action_label="Go back to mine", action=go_back, stays=True))
        self._model.unloading.connect(self._withdraw_notice, Qt.ConnectionType.SingleShotConnection)

    def _withdraw_notice(self) -> None:
        self._notices.dismiss(_TOPIC)
