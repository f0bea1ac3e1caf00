"""Makes a chat's requests, with passages in place of the documents that do not fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from backend.chat.chat import Chat
from backend.chat.events import Excerpts
from backend.chat.message import Message
from backend.chat.parts import message_parts
from backend.chat.settings import Settings
from backend.files import well_formed
from backend.generation.cutting import after_cut
from backend.generation.request import Request, request_in
from backend.runtime.documents import DocumentFitter, DocumentPlan
from backend.runtime.ruler import Ruler


@dataclass(frozen=True)
class Assembler:
    chat: Chat
    ruler: Ruler
    in_effect: Callable[[Settings], Settings]  # fills in the model's defaults

    def for_reply(self, history: list[Message], raw: bool) -> Request:
        fitter = self._fitter(history, raw=raw)
        excerpts = fitter.excerpts(_excerpts_for_question(history))
        fitter.check_room(excerpts)
        request = request_in(self.chat, fitter.messages(excerpts), raw=raw)
        return replace(request, excerpts=excerpts)

    def for_continuing(self) -> Request:
        """The prompt stays as it was, unless the last reply has grown so long that some of it must go."""
        settings = self.chat.settings
        request = self._for_last_reply(settings, counts_reply=False)
        if not any(message.attachments for message in self.chat.messages):
            return request

        measured = replace(request, settings=self.in_effect(settings))
        without_reply = self.ruler.measure(replace(measured, continuation=None))
        with_reply = self.ruler.measure(measured)
        if without_reply and with_reply and without_reply.cut == with_reply.cut:
            return request
        return self._for_last_reply(settings, counts_reply=True)

    def of_last_reply(self) -> Request:
        """It has the settings that the reply had, and the reply as its continuation."""
        message = self.chat.messages[-1]
        settings = replace(message.settings or self.chat.settings, stops=())
        request = self._for_last_reply(settings, counts_reply=False)
        if message.ending and message.ending.excerpts and not request.excerpts:  # they came with Continue
            return self._for_last_reply(settings, counts_reply=True)
        return request

    def to_read_ahead(self) -> Request:
        """As much of the draft's request as the next key will leave alone.

        Passages change with the draft's words and come before them, so with passages neither is read.
        """
        settings = self.in_effect(self.chat.settings)
        fitter = self._fitter([*self.chat.messages, self._draft()])
        request = request_in(self.chat, fitter.messages(fitter.placeholder()), settings)
        if not fitter.plan.in_parts:
            return request

        *history, draft = fitter.messages()
        # A template needs some text in the last message, so "?" stands in for the draft's own.
        files = Message(role="user", parts=message_parts("?", draft.attachments, draft.images))
        start = request_in(self.chat, [*history, files], settings)
        size = self.ruler.measure(request)  # the history is cut as it will be once the passages are in
        return replace(after_cut(start, size.cut), may_drop_turns=False) if size else start

    def to_measure(self) -> Request:
        """That of a message which is just "?", with all the room taken that passages may take."""
        fitter = self._fitter([*self.chat.messages, Message(role="user", text="?")])
        messages = fitter.messages(fitter.placeholder())
        return request_in(self.chat, messages, self.in_effect(self.chat.settings))

    def plan(self) -> DocumentPlan:
        plan = self._fitter([*self.chat.messages, self._draft(stand_in="?")]).plan
        counted = plan
        if self.chat.draft_attachments:
            counted = self._fitter([*self.chat.messages, Message(role="user", text="?")]).plan
        return replace(plan, passage_tokens=max(0, plan.passage_tokens - counted.passage_tokens))

    def _for_last_reply(self, settings: Settings, counts_reply: bool) -> Request:
        *history, message = self.chat.messages
        fitter = self._fitter(history, settings, message.raw, message if counts_reply else None)
        excerpts = fitter.excerpts(_excerpts_for_question([*history, message]))
        request = request_in(self.chat, fitter.messages(excerpts), settings, message.raw, message)
        return replace(request, excerpts=excerpts)

    def _fitter(
        self,
        history: list[Message],
        settings: Settings | None = None,
        raw: bool = False,
        continued: Message | None = None,
    ) -> DocumentFitter:
        settings = self.in_effect(settings or self.chat.settings)
        return DocumentFitter(self.ruler, self.chat, history, settings, raw, continued)

    def _draft(self, stand_in: str = "") -> Message:
        """`stand_in` is its text until it has any."""
        chat = self.chat
        parts = message_parts(well_formed(chat.draft) or stand_in, chat.draft_attachments, chat.draft_images)
        return Message(role="user", parts=parts)


def _excerpts_for_question(messages: list[Message]) -> tuple[Excerpts, ...]:
    """What the last question was given, for the reply that goes on or for an earlier tool round."""
    for message in reversed(messages):
        if message.role == "user":
            break
        if message.ending:
            return message.ending.excerpts
    return ()
