"""What the commands for the open chat's last reply do. One that cannot be carried out says why."""

from collections.abc import Callable

from backend import Chat
from backend.tools.calls import whole_text
from gui.state.notices import Notice, Notices
from gui.state.replies.replies import Replies


def retry_last_reply(chat: Chat, replies: Replies, notices: Notices) -> None:
    messages = chat.messages
    if not messages:
        notices.say_why_not("This chat is empty, so there is no reply to retry.")
    elif messages[-1].role == "assistant":
        replies.retry(messages[-1])
    else:  # the last message has no reply, or has lost it
        replies.answer()


def copy_last_reply(chat: Chat, put_on_clipboard: Callable[[str], None], notices: Notices) -> None:
    replies = [message for message in chat.messages if message.role == "assistant"]
    if not replies:
        notices.say_why_not("This chat has no reply to copy.")
    elif not replies[-1].text:
        notices.say_why_not("The last reply has no text to copy.")
    else:
        put_on_clipboard(whole_text(replies[-1]))
        notices.show(Notice("copied", "Copied the last reply."))
