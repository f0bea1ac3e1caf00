"""Offers to load the model that the open chat was last held with."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject

from backend import CaesuraError
from backend.catalog.locate import is_on_server
from backend.chat.chat import latest_first
from backend.configuration.models_file import read_library
from gui.state.chats.chats import Chats
from gui.state.models.model import Choice, ModelState, Phase, short_name
from gui.state.notices import Notice, Notices
from gui.state.replies.replies import Replies

_TOPIC = "the chat's model"


class ChatModelOffer(QObject):
    def __init__(self, chats: Chats, model: ModelState, replies: Replies, notices: Notices) -> None:
        super().__init__()
        self._chats = chats
        self._model = model
        self._notices = notices
        chats.opened.connect(self._offer)
        for signal in (model.unloading, replies.finished):
            signal.connect(self._withdraw)
        self._offer()

    def _offer(self) -> None:
        # An imported reply has no settings, and names a model that is not one of ours.
        used = next((m.model for m in latest_first(self._chats.current) if m.model and m.settings), None)
        model = self._model
        coming = model.wanted if model.phase is not Phase.IDLE else model.info or model.last_used
        if used and (coming is None or used != coming.name) and self._is_known(used):
            where = f" on {used.partition('#')[0]}" if is_on_server(used) else ""
            load = partial(model.choose, Choice(used))
            text = f"This chat was with {short_name(used)}{where}."
            self._notices.show(Notice(_TOPIC, text, False, "Load that model", load, stays=True))
        else:
            self._withdraw()

    def _is_known(self, name: str) -> bool:
        """An imported file could name any address, and loading would send a key there."""
        with suppress(CaesuraError):
            return (
                not is_on_server(name)
                or name in self._model.recent
                or name.partition("#")[0] in read_library().servers
            )
        return False

    def _withdraw(self) -> None:
        self._notices.dismiss(_TOPIC)
