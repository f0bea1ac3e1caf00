"""Changes to a chat's tree beyond adding to it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from backend.chat.chat import Chat
from backend.chat.message import Message, new_id, now
from backend.files import well_formed


def edit(chat: Chat, message: Message, text: str, keep_later: bool) -> list[Message]:
    """Opens a new branch with other text in the place of `message`, and gives the messages added."""
    branch = chat.messages
    later = branch[branch.index(message) + 1 :] if keep_later else []
    edited = replace(message, text=well_formed(text), created=now(), model=None, settings=None, ending=None)
    chat.rewind(message)
    chat.updated = edited.created
    return _append_copies(chat, [edited, *later])


def fork(chat: Chat, last: Message) -> Chat:
    """A new chat that holds the open branch up to `last`."""
    branch = chat.messages
    forked = Chat(
        title=f"{chat.title} (branch)".strip(), settings=chat.settings, tool_servers=chat.tool_servers
    )
    _append_copies(forked, branch[: branch.index(last) + 1])
    return forked


def _append_copies(chat: Chat, messages: list[Message]) -> list[Message]:
    copies = [message.duplicate() for message in messages]
    for copy in copies:
        copy.id = new_id()
        copy.parent_id = chat.current_id
        chat.tree.append(copy)
        chat.current_id = copy.id
    return copies


def parents_first(messages: Iterable[Message]) -> list[Message]:
    """Puts each message after its parent, and otherwise keeps the order.

    A message whose parent is missing starts a branch of its own. Raises `ValueError` for messages that
    descend from each other.
    """
    listed = list(messages)
    ids = {message.id for message in listed}
    ordered: list[Message] = []
    placed: set[str | None] = {None}
    waiting_for: dict[str | None, list[Message]] = defaultdict(list)
    for message in listed:
        if message.parent_id not in ids:
            message.parent_id = None
        if message.parent_id not in placed:
            waiting_for[message.parent_id].append(message)
            continue
        ready = [message]
        for parent in ready:  # grows, as placing a message frees those that waited for it
            placed.add(parent.id)
            ready += waiting_for.pop(parent.id, ())
        ordered += ready
    if waiting_for:
        raise ValueError("its messages form a cycle")
    return ordered
