"""Sending a message, and the reply that is being written."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, Chat, Finished, FinishReason, Message, Model, PromptProgress, Reply
from backend.chat.chat import latest_first, snapshot
from backend.chat.events import Event
from backend.errors import brief
from backend.loading.defaults import settings_in_effect
from gui.state.chats.chats import UNTITLED, Chats
from gui.state.models.model import Choice, ModelState, Phase
from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver
from gui.worker import ReplyControl, Worker


@dataclass(frozen=True)
class _Before:
    """What starting a reply changes in a chat, to go back to if the model refuses."""

    message_count: int
    current_id: str | None
    title: str
    updated: datetime
    continued: Message | None = None  # a copy of the reply that is being continued

    @classmethod
    def of(cls, chat: Chat, continued: Message | None = None) -> "_Before":
        return cls(len(chat.tree), chat.current_id, chat.title, chat.updated, continued)


@dataclass
class ActiveReply:
    chat: Chat
    before: _Before
    message: Message
    control: ReplyControl = field(default_factory=ReplyControl)
    progress: PromptProgress | None = None
    is_stopping: bool = False  # it ends after the model's step, which can take a while


class Replies(QObject):
    changed = Signal()
    streamed = Signal(object)
    finished = Signal(object)
    needs_model = Signal()

    def __init__(
        self, worker: Worker, chats: Chats, model: ModelState, saver: Saver, notices: Notices
    ) -> None:
        super().__init__()
        self._worker = worker
        self._chats = chats
        self._model = model
        self._saver = saver
        self._notices = notices
        self.active: ActiveReply | None = None
        self._waiting: dict[
            str, Chat
        ] = {}  # by id, in order: their drafts were sent before there was a model
        self._awaited: Choice | None = None  # the model on its way to them, once the user has chosen one
        chats.settings_changed.connect(self._pass_on_stops)
        chats.deleting.connect(self._stop_in)
        model.unloading.connect(self._cancel_active)
        model.changed.connect(self._send_if_waiting)

    @property
    def can_start(self) -> bool:
        return self.active is None and self._model.info is not None

    @property
    def waiting_for_model(self) -> bool:
        """The open chat's draft goes as soon as a model is ready."""
        return self._chats.current.id in self._waiting

    def is_writing_in(self, chat: Chat) -> bool:
        return self.active is not None and self.active.chat is chat

    def send(self) -> None:
        """Sends the open chat's draft. Without a model, it goes once there is one."""
        self._chats.collect_edits.emit()
        chat = self._chats.current
        if not _has_draft(chat):
            return
        if self.active:
            self._say_why_not()
        elif self._model.info:
            self._send(chat)
        else:
            self._wait_for_model(chat)

    def retry(self, message: Message) -> None:
        """Writes another reply beside `message`, which is kept."""
        chat = self._chats.current
        answered = next((other for other in latest_first(chat) if other.id == message.parent_id), None)
        if not answered or answered.role != "user":
            self._notices.say_why_not("There is no message to reply to just before this reply; type one.")
        elif self._prepare():
            before = _Before.of(chat)
            chat.rewind(message)
            self._answer(chat, before)

    def answer(self) -> None:
        """For a branch that ends with the user's message."""
        if self._prepare():
            self._answer(self._chats.current, _Before.of(self._chats.current))

    def resume(self) -> None:
        """Goes on with the last reply of the open branch."""
        chat = self._chats.current
        messages = chat.messages
        if not (messages and messages[-1].can_continue):
            self._notices.say_why_not("This chat does not end with a reply that was cut short.")
        elif self._prepare():
            question = snapshot(chat)
            before = _Before.of(chat, continued=replace(messages[-1]))
            self._start(ActiveReply(chat, before, messages[-1]), lambda model: model.resume(question))

    def stop(self) -> None:
        if self.waiting_for_model:
            self._stop_waiting(self._chats.current)
        else:
            self._cancel_active()

    def stop_all(self) -> None:
        self._waiting.clear()
        self._cancel_active()

    def close(self) -> None:
        """Ends a reply that the worker had no time to finish."""
        if self.active:
            self._on_event(self.active, Finished(reason=FinishReason.CANCELLED))

    def _prepare(self) -> bool:
        """Gives whether a reply can start. If not, the user is told why."""
        if self.can_start:
            self._chats.collect_edits.emit()
        else:
            self._say_why_not()
        return self.can_start

    def _say_why_not(self) -> None:
        if not self.active:
            reason = "No model is loaded yet; try again once one is."
        elif self.active.chat is self._chats.current:
            reason = "The model is still writing; wait for it, or press Esc to stop it."
        else:
            title = self.active.chat.title or UNTITLED
            reason = f"The model is still writing in “{title}”; wait for it, or press Esc to stop it."
        self._notices.say_why_not(reason)

    def _send(self, chat: Chat) -> None:
        before = _Before.of(chat)
        chat.add("user", chat.draft, chat.draft_attachments)
        chat.draft = ""
        chat.draft_attachments = ()
        self._announce_new_draft(chat)
        self._answer(chat, before)

    def _answer(self, chat: Chat, before: _Before) -> None:
        question = snapshot(chat)
        self._start(ActiveReply(chat, before, chat.add("assistant")), lambda model: model.reply(question))

    def _start(self, active: ActiveReply, start: Callable[[Model], Reply]) -> None:
        assert self._model.info is not None
        self.active = active
        chat = active.chat
        message = active.message
        message.model = self._model.info.name
        message.ending = None
        message.settings = settings_in_effect(chat.settings, self._model.info)
        self._chats.record(chat, *chat.tree[active.before.message_count :])
        self._saver.flush()
        self._notices.dismiss(_refusal_topic(chat))
        self._notices.withdraw_why_not()
        done = self._worker.reply(start, active.control, lambda event: self._on_event(active, event))
        done.add_done_callback(lambda future: self._on_done(active, future))
        self._chats.branch_changed.emit()
        self.changed.emit()

    def _on_event(self, active: ActiveReply, event: Event) -> None:
        active.message.apply(event)
        if isinstance(event, PromptProgress):
            active.progress = event
        else:
            self._chats.record(active.chat, active.message)
        if isinstance(event, Finished):
            self.active = None
            self._saver.flush()
            self._notices.withdraw_why_not()
            self.changed.emit()
            self.finished.emit(active.message)
        self.streamed.emit(active.message)

    def _on_done(self, active: ActiveReply, future: asyncio.Future[None]) -> None:
        if error := future.exception():
            text = str(error)
            if not isinstance(error, CaesuraError):
                text = f"The message could not be sent ({brief(error)}); try again, or choose another model."
            self._take_back(active)
            refusal = Notice(_refusal_topic(active.chat), text, is_error=True, chat_id=active.chat.id)
            self._notices.show(refusal)
        self._send_if_waiting()

    def _take_back(self, active: ActiveReply) -> None:
        """Returns a refused message to the composer, ahead of anything typed since.

        The other messages stay the objects that they were, since views and Undo refer to them.
        """
        chat = active.chat
        before = active.before
        added = chat.tree[before.message_count :]
        del chat.tree[before.message_count :]
        chat.current_id = before.current_id
        chat.updated = before.updated
        chat.title = chat.title if before.title else ""  # a chat is not named after a refused message
        changed = []
        if before.continued:
            active.message.model = before.continued.model
            active.message.settings = before.continued.settings
            active.message.ending = before.continued.ending
            changed.append(active.message)
        if added and added[0].role == "user":
            chat.draft = "\n\n".join(filter(None, [added[0].text, chat.draft]))
            chat.draft_attachments = tuple(dict.fromkeys([*added[0].attachments, *chat.draft_attachments]))
            self._announce_new_draft(chat)
        self.active = None
        self._chats.record(chat, *changed, removed=added)
        self._saver.flush()
        self._chats.branch_changed.emit()
        self.changed.emit()

    def _announce_new_draft(self, chat: Chat) -> None:
        if chat is self._chats.current:
            self._chats.draft_replaced.emit()

    def _pass_on_stops(self) -> None:
        active = self.active
        if not active or active.chat is not self._chats.current:
            return
        keywords = active.chat.settings.keywords
        used = active.message.settings
        if used and used.keywords != keywords:
            active.control.set_stops(keywords)
            active.message.settings = replace(used, stops=keywords)

    def _cancel_active(self) -> None:
        if self.active:
            self.active.control.cancel()
            self.active.is_stopping = True
            self.changed.emit()

    def _stop_in(self, chat: Chat) -> None:
        if self.is_writing_in(chat):
            self._cancel_active()
        if chat.id in self._waiting:
            self._stop_waiting(chat)

    def _wait_for_model(self, chat: Chat) -> None:
        is_on_its_way = self._model.phase is not Phase.IDLE
        self._waiting[chat.id] = chat
        self._awaited = self._model.wanted if is_on_its_way else None
        self.changed.emit()
        if not is_on_its_way:
            self.needs_model.emit()

    def _stop_waiting(self, chat: Chat) -> None:
        del self._waiting[chat.id]
        self.changed.emit()

    def _send_if_waiting(self) -> None:
        model = self._model
        if not self._waiting:
            return
        if model.phase is not Phase.IDLE:
            may_be_fallback = model.wanted and model.last_used and model.wanted.name == model.last_used.name
            if self._awaited is None or not may_be_fallback:
                self._awaited = model.wanted
        elif model.info is None:
            self._awaited = None  # that load failed or was cancelled, so the message waits for the next
        else:
            while self._waiting and not self.active:  # the others go when this reply is done
                chat = next(iter(self._waiting.values()))
                self._stop_waiting(chat)
                self._send_to_awaited_model(chat)

    def _send_to_awaited_model(self, chat: Chat) -> None:
        # After a failure or a cancel the last model comes back, and that may be a server.
        if self._model.failure or self._model.wanted != self._awaited:
            text = "Your message has not been sent, as this is not the model that it was waiting for."
            self._notices.show(Notice(_refusal_topic(chat), text, stays=True, chat_id=chat.id))
        elif _has_draft(chat):
            self._chats.collect_edits.emit()
            self._send(chat)


def _has_draft(chat: Chat) -> bool:
    return bool(chat.draft.strip() or chat.draft_attachments)


def _refusal_topic(chat: Chat) -> str:
    return f"refused in {chat.id}"
