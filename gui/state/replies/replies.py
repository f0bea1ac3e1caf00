"""Sending a message, and the reply that is being written.

`Replies` reads in the order in which a reply happens: `send` adds the user's message, `_start` hands the chat
to the worker, and `_on_event` puts each piece that comes back into the reply and tells the views.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from backend import (
    CaesuraError,
    Chat,
    Finished,
    FinishReason,
    Message,
    Model,
    PromptProgress,
    Reply,
)
from backend.chat.chat import latest_first, snapshot
from backend.chat.events import CallBegun, Called, Event, Reasoning, Text
from backend.errors import brief
from backend.loading.defaults import settings_in_effect
from backend.tools.offer import Offer
from gui.state.chats.chats import UNTITLED, Chats
from gui.state.models.model import ModelState, Phase
from gui.state.notices import Notice, Notices
from gui.state.replies.active_reply import ActiveReply
from gui.state.replies.draft import has_draft, return_to_draft
from gui.state.replies.restore_point import RestorePoint
from gui.state.replies.starts import ReplyStarts
from gui.state.replies.waiting_drafts import WaitingDrafts
from gui.state.saving.saver import Saver
from gui.state.tools.call_runner import CallRunner
from gui.state.tools.chat_tools import ChatTools
from gui.worker import Worker

CANNOT_ANSWER_NOW = "A model on a server cannot be made to answer now."


class Replies(QObject):
    """One reply or tool call goes on at a time, in its own chat, while the user may look at another."""

    changed = (
        Signal()
    )  # a reply or call has begun, is stopping or has ended, or a draft waits or no longer does
    streamed = Signal(object)  # the message, after each event
    finished = Signal(object)  # the message
    ended = Signal(object)  # the `ActiveReply`, before the views hear of it
    needs_model = Signal()  # a draft is waiting, and no model is on its way

    def __init__(
        self,
        worker: Worker,
        chats: Chats,
        model: ModelState,
        starts: ReplyStarts,
        tools: ChatTools,
        runner: CallRunner,
        saver: Saver,
        notices: Notices,
    ) -> None:
        super().__init__()
        self._worker = worker
        self._chats = chats
        self._model = model
        self._starts = starts
        self._tools = tools
        self._runner = runner
        self._saver = saver
        self._notices = notices
        self.active: ActiveReply | None = None
        self._waiting = WaitingDrafts(model)
        chats.settings_changed.connect(self._pass_on_stops)
        chats.deleting.connect(self._stop_in)
        model.unloading.connect(self._cancel_active)
        model.changed.connect(self._send_waiting_drafts)
        runner.changed.connect(self.changed)
        runner.changed.connect(self._send_waiting_drafts_soon)

    @property
    def working_chat(self) -> Chat | None:
        """The one in which a reply is being written, or a call is running."""
        work = self.active or self._runner.running
        return work.chat if work else None

    @property
    def can_start(self) -> bool:
        return self.working_chat is None and self._model.info is not None

    @property
    def waiting_for_model(self) -> bool:
        """Whether the open chat's draft goes as soon as a model is ready."""
        return self._chats.current in self._waiting

    @property
    def is_busy(self) -> bool:
        """Whether there is something for `stop` to stop."""
        return self.working_chat is not None or self.waiting_for_model

    def is_writing_in(self, chat: Chat) -> bool:
        return self.working_chat is chat

    # From Send to the screen

    def send(self) -> None:
        """Sends the open chat's draft. Without a model, it goes once there is one."""
        self._chats.collect_edits.emit()
        chat = self._chats.current
        if not has_draft(chat):
            return
        if self.working_chat:
            self.say_why_not()
        elif self._model.info:
            self._send_draft(chat)
        else:
            self._wait_for_model(chat)

    def _send_draft(self, chat: Chat) -> None:
        before = RestorePoint.of(chat)
        chat.add("user", chat.draft, chat.draft_attachments)
        chat.draft = ""
        chat.draft_attachments = ()
        self._announce_new_draft(chat)
        self._answer_last_message(chat, before)

    def _answer_last_message(self, chat: Chat, before: RestorePoint, start: str | None = None) -> None:
        """Without `start`, it takes the one that is typed in the composer. An empty one leaves the chat's."""
        typed_start = self._starts.take_typed(chat) if start is None else ""
        own_start = start or typed_start
        workers_copy = _snapshot_with_start(chat, own_start)
        message = chat.add("assistant")
        if own_start:
            self._starts.note_own(chat, message)
        active = ActiveReply(chat, message, before, typed_start)
        self._start(active, workers_copy, lambda model: model.reply(workers_copy))

    def _start(self, active: ActiveReply, workers_copy: Chat, make_reply: Callable[[Model], Reply]) -> None:
        """`make_reply` is called on the worker's thread."""
        info = self._model.info
        assert info is not None
        chat = active.chat
        self.active = active
        active.message.model = info.name
        active.message.settings = settings_in_effect(info.reasoning.applied_to(workers_copy.settings), info)
        active.message.ending = None

        # The user's words are on disk before the model sees them.
        self._chats.record(chat, *active.before.messages_added_to(chat))
        self._saver.flush()
        self._notices.dismiss(_refusal_topic(chat))
        self._notices.withdraw_why_not()

        def hand_to_worker(offer: Offer) -> None:
            active.waits_for_servers = False
            active.offer = offer
            workers_copy.tools = offer.tools
            done = self._worker.reply(make_reply, active.control, partial(self._on_event, active))
            done.add_done_callback(partial(self._on_worker_done, active))

        def give_up() -> None:
            self._take_back(active)
            self._send_waiting_drafts_soon()

        active.waits_for_servers = True
        self._tools.prepare(chat, hand_to_worker, give_up)
        self._chats.branch_changed.emit()
        self.changed.emit()

    def _on_event(self, active: ActiveReply, event: Event) -> None:
        active.message.apply(event)
        if isinstance(event, PromptProgress):
            active.progress = event
        else:
            self._chats.record(active.chat, active.message)
        if isinstance(event, Reasoning | Text | CallBegun):
            active.clock.note_part(is_reasoning=isinstance(event, Reasoning))
        if isinstance(event, CallBegun | Called):
            active.has_begun_call = True
            active.is_writing_call = isinstance(event, CallBegun)
        if isinstance(event, Finished):
            self._finish(active)
        self.streamed.emit(active.message)

    def _finish(self, active: ActiveReply) -> None:
        self.active = None
        self._saver.flush()
        self._notices.withdraw_why_not()
        self.finished.emit(active.message)
        self.ended.emit(active)
        self.changed.emit()

    def _on_worker_done(self, active: ActiveReply, done: asyncio.Future[None]) -> None:
        """An error here is a refusal to begin. A reply that fails later says so in its `Finished`."""
        refusal = done.exception()
        if refusal:
            self._take_back(active)
            self._notices.show(_refusal_notice(active.chat, refusal))
        elif active.should_go_on and self.can_start:
            self._continue_last_reply(active.chat)
        self._send_waiting_drafts()

    def _take_back(self, active: ActiveReply) -> None:
        """Undoes a reply that was refused. A message that was sent for it returns to the draft."""
        chat = active.chat
        removed = active.before.messages_added_to(chat)
        active.before.restore(chat)
        if removed and removed[0].role == "user":
            return_to_draft(chat, removed[0])
            self._announce_new_draft(chat)
        self._starts.give_back(chat, active.typed_start)
        self.active = None
        changed = [active.message] if active.before.continued else []
        self._chats.record(chat, *changed, removed=removed)
        self._saver.flush()
        self._chats.branch_changed.emit()
        self.changed.emit()

    def _announce_new_draft(self, chat: Chat) -> None:
        if chat is self._chats.current:
            self._chats.draft_replaced.emit()

    # Other ways to start a reply

    def retry(self, message: Message, start: str | None = None) -> None:
        """Writes another reply beside `message`, which is kept.

        Without `start`, it takes the one in the composer, or else any that `message` alone was given.
        """
        chat = self._chats.current
        if start is None and not self._starts.typed:
            start = self._starts.own_start_of(chat, message)
        question = next((other for other in latest_first(chat) if other.id == message.parent_id), None)
        if not question or question.role == "assistant":
            self._notices.say_why_not("There is no message to reply to just before this reply; type one.")
        elif self._prepare():
            before = RestorePoint.of(chat)
            chat.rewind(message)
            self._answer_last_message(chat, before, start)

    def answer(self) -> None:
        """Gets a reply for a branch that ends with the user's message, or with results."""
        if self._prepare():
            chat = self._chats.current
            self._answer_last_message(chat, RestorePoint.of(chat))

    def follow_results(self, chat: Chat) -> None:
        """Has the model go on after its calls. A start that is typed in the composer stays there."""
        workers_copy = snapshot(chat)
        before = RestorePoint.of(chat)
        active = ActiveReply(chat, chat.add("assistant"), before, follows_results=True)
        self._start(active, workers_copy, lambda model: model.reply(workers_copy))

    def resume(self) -> None:
        """Goes on with the last reply of the open branch."""
        chat = self._chats.current
        messages = chat.messages
        if not messages or not messages[-1].can_continue:
            self._notices.say_why_not("This chat does not end with a reply that was cut short.")
        elif self._prepare():
            self._continue_last_reply(chat)

    def _continue_last_reply(self, chat: Chat) -> None:
        message = chat.messages[-1]
        # If it was stopped in its reasoning, the start of its answer is still to come.
        workers_copy = _snapshot_with_start(chat, self._starts.own_start_of(chat, message))
        active = ActiveReply(chat, message, RestorePoint.of(chat, continued=message))
        active.had_calls = bool(message.calls)
        self._start(active, workers_copy, lambda model: model.resume(workers_copy))

    def _prepare(self) -> bool:
        """Gives whether a reply can start. If not, the user is told why."""
        if self.can_start:
            self._chats.collect_edits.emit()
        else:
            self.say_why_not()
        return self.can_start

    def say_why_not(self) -> None:
        chat = self.working_chat
        doing = "The model is still writing" if self.active else "A tool is still running"
        if chat is None:
            reason = "No model is loaded yet; try again once one is."
        elif chat is self._chats.current:
            reason = f"{doing}; wait for it, or press Esc to stop it."
        else:
            reason = f"{doing} in “{chat.title or UNTITLED}”; wait for it, or press Esc to stop it."
        self._notices.say_why_not(reason)

    # Steering and stopping

    def stop(self) -> None:
        if self.waiting_for_model:
            self._stop_waiting(self._chats.current)
        else:
            self._stop_work()

    def answer_now(self) -> None:
        """Has the model close its reasoning."""
        active = self.active
        if not active or not active.is_thinking:
            self._notices.say_why_not("The model is not reasoning just now.")
        elif self._model.is_on_server:
            self._notices.say_why_not(CANNOT_ANSWER_NOW)
        else:
            active.control.answer_now()
            active.is_answer_asked = True
            self.changed.emit()

    def stop_reasoning(self) -> None:
        """If the open chat's reply has not come to its answer, it is stopped and then continued.

        That gives it the chat's present settings. Merely closing its reasoning would not do, as a model
        that was asked to think goes on thinking aloud in its answer.
        """
        active = self.active
        if not active or active.chat is not self._chats.current or active.is_stopping:
            return
        if not (active.message.text or active.has_begun_call or active.message.raw):
            active.control.cancel()
            active.goes_on_after_stop = True

    def stop_all(self) -> None:
        self._waiting.clear()
        self._stop_work()

    def close(self) -> None:
        """At exit: ends a reply that the worker had no time to finish."""
        if self.active:
            self._on_event(self.active, Finished(reason=FinishReason.CANCELLED))

    def _stop_work(self) -> None:
        self._cancel_active()
        self._runner.stop()

    def _cancel_active(self) -> None:
        active = self.active
        if active is None:
            return
        active.is_stopping = True
        if active.waits_for_servers:
            self._tools.abandon_wait()
            self._on_event(active, Finished(reason=FinishReason.CANCELLED))
            self._send_waiting_drafts_soon()
        else:
            active.control.cancel()
            self.changed.emit()

    def _stop_in(self, chat: Chat) -> None:
        if self.is_writing_in(chat):
            self._stop_work()
        if chat in self._waiting:
            self._stop_waiting(chat)

    def _pass_on_stops(self) -> None:
        """Keywords that change during a reply apply to the rest of it."""
        active = self.active
        if not active or active.chat is not self._chats.current:
            return
        keywords = active.chat.settings.keywords
        settings_in_use = active.message.settings
        if settings_in_use and settings_in_use.keywords != keywords:
            active.control.set_stops(keywords)
            active.message.settings = replace(settings_in_use, stops=keywords)

    # Drafts that were sent before there was a model

    def _wait_for_model(self, chat: Chat) -> None:
        self._waiting.add(chat)
        self.changed.emit()
        if self._model.phase is Phase.IDLE:
            self.needs_model.emit()

    def _stop_waiting(self, chat: Chat) -> None:
        self._waiting.remove(chat)
        self.changed.emit()

    def _send_waiting_drafts_soon(self) -> None:
        """For a caller that is in the middle of another change, such as unloading the model."""
        self._worker.mailbox.post(self._send_waiting_drafts)

    def _send_waiting_drafts(self) -> None:
        """Sends the first that can go. The others follow, each when the reply before it is done."""
        self._waiting.follow_model()
        while self._waiting and self.can_start and self._model.phase is Phase.IDLE:
            chat = self._waiting.first()
            self._stop_waiting(chat)
            self._send_waiting_draft(chat)

    def _send_waiting_draft(self, chat: Chat) -> None:
        if not self._waiting.awaited_model_is_loaded:
            text = "Your message has not been sent, as this is not the model that it was waiting for."
            self._notices.show(Notice(_refusal_topic(chat), text, stays=True, chat_id=chat.id))
        elif has_draft(chat):
            self._chats.collect_edits.emit()
            self._send_draft(chat)


def _snapshot_with_start(chat: Chat, start: str) -> Chat:
    """Without a start, the copy keeps the chat's."""
    copy = snapshot(chat)
    if start:
        copy.settings = replace(chat.settings, start_with=start)
    return copy


def _refusal_topic(chat: Chat) -> str:
    return f"refused in {chat.id}"


def _refusal_notice(chat: Chat, refusal: BaseException) -> Notice:
    if isinstance(refusal, CaesuraError):
        text = str(refusal)
    else:
        text = f"The message could not be sent ({brief(refusal)}); try again, or choose another model."
    return Notice(_refusal_topic(chat), text, is_error=True, chat_id=chat.id)
