"""Sending a message, and the reply that is being written."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, Chat, Finished, FinishReason, Message, Model, PromptProgress, Reply
from backend.chat.chat import snapshot
from backend.chat.events import Event
from backend.errors import brief
from backend.models.defaults import settings_in_effect
from gui.state.chats import Chats
from gui.state.model import Choice, ModelState, Phase
from gui.state.notices import Notice, Notices
from gui.state.saver import Saver
from gui.worker import ReplyControl, Worker


@dataclass
class ActiveReply:
    chat: Chat
    before: Chat  # to go back to if the model refuses the message
    message: Message
    control: ReplyControl = field(default_factory=ReplyControl)
    progress: PromptProgress | None = None


class Replies(QObject):
    changed = Signal()
    streamed = Signal(object)
    finished = Signal(object)
    needs_model = Signal()

    def __init__(
        self, worker: Worker, chats: Chats, model: ModelState, saver: Saver, notices: Notices
    ) -> None:
        super().__init__()
        self._worker, self._chats, self._model, self._saver, self._notices = (
            worker,
            chats,
            model,
            saver,
            notices,
        )
        self.active: ActiveReply | None = None
        self.waiting_for_model = False
        self._awaited: Choice | None = None
        chats.settings_changed.connect(self._pass_on_stops)
        chats.deleting.connect(self._stop_in)
        chats.opened.connect(self._stop_waiting)
        model.unloading.connect(self._cancel_active)
        model.changed.connect(self._send_if_waiting)

    @property
    def can_start(self) -> bool:
        return self.active is None and self._model.info is not None

    def send(self) -> None:
        """Sends the open chat's draft. While a model is on its way, it goes once that is ready."""
        self._chats.collect_edits.emit()
        chat = self._chats.current
        if self.active or not (chat.draft.strip() or chat.draft_attachments):
            return
        if self._model.info is None:
            self.waiting_for_model, self._awaited = self._model.phase is not Phase.IDLE, self._model.wanted
            (self.changed if self.waiting_for_model else self.needs_model).emit()
            return
        before = snapshot(chat)
        chat.add("user", chat.draft, chat.draft_attachments)
        chat.draft, chat.draft_attachments = "", ()
        self._chats.draft_replaced.emit()
        self._answer(chat, before)

    def retry(self, message: Message) -> None:
        """Writes another reply beside `message`, which is kept."""
        if self.can_start:
            self._chats.collect_edits.emit()
            chat = self._chats.current
            before = snapshot(chat)
            chat.rewind(message)
            self._answer(chat, before)

    def answer(self) -> None:
        """For a branch that ends with the user's message."""
        if self.can_start:
            self._chats.collect_edits.emit()
            self._answer(self._chats.current, snapshot(self._chats.current))

    def resume(self) -> None:
        """Goes on with the last reply of the open branch."""
        chat = self._chats.current
        if self.can_start and (messages := chat.messages) and messages[-1].can_continue:
            self._chats.collect_edits.emit()
            before, question = snapshot(chat), snapshot(chat)
            self._start(ActiveReply(chat, before, messages[-1]), lambda model: model.resume(question))

    def stop(self) -> None:
        self._stop_waiting()
        self._cancel_active()

    def close(self) -> None:
        """Ends a reply that the worker had no time to finish."""
        if self.active:
            self._on_event(self.active, Finished(reason=FinishReason.CANCELLED))

    def _answer(self, chat: Chat, before: Chat) -> None:
        question = snapshot(chat)
        self._start(ActiveReply(chat, before, chat.add("assistant")), lambda model: model.reply(question))

    def _start(self, active: ActiveReply, start: Callable[[Model], Reply]) -> None:
        assert self._model.info is not None
        self.active, chat, before, message = active, active.chat, active.before, active.message
        message.model, message.ending = self._model.info.name, None
        message.settings = settings_in_effect(chat.settings, self._model.info)
        self._chats.record(chat, *chat.tree[len(before.tree) :])
        self._saver.flush()
        self._notices.dismiss("refused")
        done = self._worker.reply(start, active.control, lambda event: self._on_event(active, event))
        done.add_done_callback(lambda future: self._on_done(active, future))
        self._chats.branch_changed.emit()
        self.changed.emit()

    def _on_event(self, active: ActiveReply, event: Event) -> None:
        active.message.apply(event)
        if isinstance(event, PromptProgress):
            active.progress = event
        elif active.chat.id in self._chats.summaries:  # it may have been deleted
            self._chats.record(active.chat, active.message)
        if isinstance(event, Finished):
            self.active = None
            self._saver.flush()
            self.changed.emit()
            self.finished.emit(active.message)
        self.streamed.emit(active.message)

    def _on_done(self, active: ActiveReply, future: asyncio.Future[None]) -> None:
        if error := future.exception():
            text = str(error)
            if not isinstance(error, CaesuraError):
                text = f"The message could not be sent ({brief(error)}); try again, or choose another model."
            self._take_back(active)
            self._notices.show(Notice("refused", text, is_error=True))

    def _take_back(self, active: ActiveReply) -> None:
        """Returns a refused message to the composer, ahead of anything typed since."""
        chat, before = active.chat, active.before
        added = chat.tree[len(before.tree) :]
        chat.tree = before.tree  # which holds a continued reply as it was
        chat.current_id, chat.title, chat.updated = before.current_id, before.title, before.updated
        chat.draft = "\n\n".join(text for text in [*(message.text for message in added), chat.draft] if text)
        chat.draft_attachments = (*(file for m in added for file in m.attachments), *chat.draft_attachments)
        self.active = None
        if chat.id in self._chats.summaries:
            self._chats.record(chat, *chat.messages[-1:], removed=added)
            self._saver.flush()
        self._chats.draft_replaced.emit()
        self._chats.branch_changed.emit()
        self.changed.emit()

    def _pass_on_stops(self) -> None:
        active, keywords = self.active, self._chats.current.settings.keywords
        used = active.message.settings if active and active.chat is self._chats.current else None
        if active and used and used.keywords != keywords:
            active.control.set_stops(keywords)
            active.message.settings = replace(used, stops=keywords)

    def _cancel_active(self) -> None:
        if self.active:
            self.active.control.cancel()

    def _stop_in(self, chat: Chat) -> None:
        if self.active and self.active.chat is chat:
            self.active.control.cancel()

    def _stop_waiting(self) -> None:
        self.waiting_for_model = False
        self.changed.emit()

    def _send_if_waiting(self) -> None:
        if self.waiting_for_model and self._model.phase is Phase.IDLE:
            self._stop_waiting()
            # After a cancel the last model comes back, and that may be a server.
            if self._model.info and not self._model.failure and self._model.wanted == self._awaited:
                self.send()
