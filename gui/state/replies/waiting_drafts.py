"""The chats whose drafts were sent while there was no model, and the model that they wait for."""

from backend import Chat
from gui.state.models.choice import Choice
from gui.state.models.model import ModelState, Phase


class WaitingDrafts:
    """A draft must go only to the model that the user chose for it.

    When that one fails to load or is cancelled, the model before it comes back by itself, and that may be
    a server which was never meant to see the draft.
    """

    def __init__(self, model: ModelState) -> None:
        self._model = model
        self._chats: dict[str, Chat] = {}  # by id, in the order of sending
        self._awaited: Choice | None = None  # None until the user has chosen a model

    def __bool__(self) -> bool:
        return bool(self._chats)

    def __contains__(self, chat: Chat) -> bool:
        return chat.id in self._chats

    @property
    def awaited_model_is_loaded(self) -> bool:
        """To be asked once a model is ready."""
        return self._model.failure is None and self._model.wanted == self._awaited

    def first(self) -> Chat:
        return next(iter(self._chats.values()))

    def add(self, chat: Chat) -> None:
        self._chats[chat.id] = chat
        is_on_its_way = self._model.phase is not Phase.IDLE
        self._awaited = self._model.wanted if is_on_its_way else None

    def discard(self, chat: Chat) -> None:
        self._chats.pop(chat.id, None)

    def clear(self) -> None:
        self._chats.clear()

    def follow_model(self) -> None:
        """Call when the model's state has changed, so that the drafts wait for the user's latest choice."""
        if not self._chats:
            return
        if self._model.phase is not Phase.IDLE:
            if self._awaited is None or not self._may_be_falling_back():
                self._awaited = self._model.wanted
        elif self._model.info is None:
            self._awaited = None  # that load failed or was cancelled, so the drafts wait for the next

    def _may_be_falling_back(self) -> bool:
        """Whether the model on its way is the one before, which the user need not have asked for."""
        wanted = self._model.wanted
        last_used = self._model.last_used
        return wanted is not None and last_used is not None and wanted.name == last_used.name
