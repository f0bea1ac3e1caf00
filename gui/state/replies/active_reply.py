"""The reply that is being written."""

from dataclasses import dataclass, field

from backend import Chat, FinishReason, Message, PromptProgress
from backend.generation.clock import Clock
from backend.tools.offer import Offer
from gui.state.replies.restore_point import RestorePoint
from gui.worker import ReplyControl


@dataclass
class ActiveReply:
    chat: Chat
    message: Message
    before: RestorePoint  # to go back to if the model refuses
    typed_start: str = ""  # taken from the composer, to which it returns if the model refuses
    control: ReplyControl = field(default_factory=ReplyControl)
    clock: Clock = field(default_factory=Clock)
    progress: PromptProgress | None = None
    is_stopping: bool = False  # the reply ends after the model's step, which can take a while
    goes_on_after_stop: bool = False  # it was stopped only to be given other settings
    is_answer_asked: bool = False  # by Answer now

    offer: Offer = field(default_factory=Offer)  # the tools that the model was given
    waits_for_servers: bool = False  # the model has not been asked yet
    follows_results: bool = False  # it began by itself, after the calls of the reply before
    had_calls: bool = False  # it is being continued, and had some from before, which may have been imported
    is_writing_call: bool = False
    has_begun_call: bool = False

    @property
    def is_thinking(self) -> bool:
        return bool(self.message.reasoning) and not self.message.text and not self.has_begun_call

    @property
    def reasoning_seconds(self) -> float:
        """So far, with those from before it was continued."""
        earlier = self.before.continued.ending if self.before.continued else None
        earlier_seconds = earlier.reasoning_seconds if earlier else None
        return (earlier_seconds or 0) + self.clock.reasoning_seconds()

    @property
    def should_go_on(self) -> bool:
        """Asked once it has ended. The user may have stopped it too, or it may have ended by itself."""
        ending = self.message.ending
        was_cancelled = ending is not None and ending.reason is FinishReason.CANCELLED
        is_last = self.chat.current_id == self.message.id
        return self.goes_on_after_stop and not self.is_stopping and was_cancelled and is_last
