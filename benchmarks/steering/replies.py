"""Writes replies, and adds up their speed."""

from dataclasses import dataclass

from backend import Chat, Message, Model, Settings


def reply_to(model: Model, question: str, settings: Settings) -> Message:
    reply = model.reply(Chat(settings=settings), question)
    list(reply)
    return reply.message


@dataclass
class Pace:
    """It counts the tokens that stay in the replies, over the time of all that were written."""

    tokens: int = 0
    seconds: float = 0

    def add(self, message: Message) -> None:
        ending = message.ending
        if ending and ending.tokens_per_second:
            self.tokens += ending.reply_tokens
            self.seconds += ending.reply_tokens / ending.tokens_per_second

    @property
    def speed(self) -> float:
        return self.tokens / self.seconds
