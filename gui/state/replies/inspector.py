"""Token probabilities of a reply, the prompt behind it, and branches from other tokens."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, Chat, Finished, FinishReason, Message
from backend.chat.chat import snapshot
from backend.generation.inspection import Candidate, Inspection
from gui.state.chats.chats import Chats
from gui.state.models.model import ModelState
from gui.state.notices import Notice, Notices
from gui.state.preferences.flags import INSPECTOR
from gui.state.replies.replies import Replies
from gui.state.saving.saver import Saver
from gui.worker import Worker


class Inspector(QObject):
    """Looks at one reply: the latest, until another is picked."""

    changed = Signal()

    def __init__(
        self,
        worker: Worker,
        chats: Chats,
        model: ModelState,
        replies: Replies,
        saver: Saver,
        notices: Notices,
    ) -> None:
        super().__init__()
        self._worker = worker
        self._chats = chats
        self._replies = replies
        self._saver = saver
        self._notices = notices
        self._model = model
        self.message: Message | None = None
        self.result: Inspection | None = None
        self._job: object = None
        for signal in (chats.opened, chats.branch_changed, replies.changed, model.changed):
            signal.connect(self._follow_latest)
        saver.watch(INSPECTOR, self._follow_latest)

    def look_at(self, message: Message | None) -> None:
        had_one = self.message is not None
        self._job = None
        self.result = None
        self.message = message if self._saver.flag(INSPECTOR) and self._replies.can_start else None
        if self.message:
            job = self._job = self._worker.inspect(self._up_to(self.message))
            job.add_done_callback(self._take)
        if had_one or self.message:
            self.changed.emit()

    def switch_on_for(self, message: Message) -> None:
        if not self._saver.flag(INSPECTOR):
            self._saver.set_preference(INSPECTOR.key, True)
        self.look_at(message)

    def fetch_prompt(self, message: Message, show: Callable[[str, bool], None]) -> None:
        def finish(done: asyncio.Future[tuple[str, bool]]) -> None:
            try:
                show(*done.result())
            except CaesuraError as error:
                self._notices.show_here(Notice("inspector", str(error), is_error=True))

        if model := self._worker.model:
            chat = self._up_to(message)
            self._worker.elsewhere(lambda: model.prompt_of(chat)).add_done_callback(finish)

    def branch(self, place: int, instead: Candidate) -> None:
        if not (self.message and self.result and self._replies.can_start):
            return
        chat, (reasoning, text) = self._chats.current, self.result.start_of_branch(place, instead)
        chat.rewind(self.message)
        branch = chat.add("assistant", text)
        branch.reasoning = reasoning
        branch.raw = self.message.raw
        if instead.ends_turn:
            branch.ending = Finished(reason=FinishReason.END_OF_TURN)
        self._chats.record(chat, branch)
        if branch.can_continue:
            self._replies.resume()
        self._chats.branch_changed.emit()

    def _follow_latest(self) -> None:
        info = self._model.info
        messages = (
            self._chats.current.messages if self._saver.flag(INSPECTOR) and info and not info.server else []
        )
        self.look_at(messages[-1] if len(messages) > 1 and messages[-1].role == "assistant" else None)

    def _up_to(self, message: Message) -> Chat:
        chat = snapshot(self._chats.current)
        chat.current_id = message.id
        return chat

    def _take(self, done: asyncio.Future[Inspection | None]) -> None:
        error = done.exception()
        if done is not self._job:
            return
        if isinstance(error, CaesuraError):
            self._notices.show_here(Notice("inspector", str(error), is_error=True))
        else:
            self.result = done.result()
        self.message = self.message if self.result else None
        self.changed.emit()
