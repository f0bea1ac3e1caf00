"""Builds a chat from another format's messages, which may come in any order."""

import hashlib
import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from backend.chat.chat import Chat, one_line, title_from
from backend.chat.events import Finished, FinishReason
from backend.chat.message import Message, now
from backend.chat.parts import Attachment, plain_parts
from backend.chat.settings import Settings
from backend.files import well_formed
from backend.generation.reasoning import ReasoningSplitter, split_whole

_SPELLINGS_OF_ROLES = {
    "user": ("user", "human"),
    "assistant": ("assistant", "gpt", "chatgpt", "bot", "ai", "model", "bard", "bing"),
    "system": ("system", "developer"),
    "tool": ("tool", "function", "function_call", "function_response", "observation", "ipython"),
}
_ROLES = {spelling: role for role, spellings in _SPELLINGS_OF_ROLES.items() for spelling in spellings}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_COMPLETE = Finished(reason=FinishReason.END_OF_TURN)
_ID_LENGTH = 32
_LONGEST_TITLE = 500
_LONGEST_ROLE_QUOTED = 40


@dataclass
class Turn:
    """A message as the file has it. One with nothing in it only holds a place in the tree."""

    role: object = "system"  # as the file spells it
    text: str = ""
    reasoning: str = ""
    created: datetime | None = None
    model: str | None = None
    attachments: list[Attachment] = field(default_factory=list)


class _Node(NamedTuple):
    parent_key: str | None
    turn: Turn


def digest(*values: object) -> str:
    """An id that is the same whenever the values are. Stores hold such ids, so the recipe never changes."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:_ID_LENGTH]


def paragraphs(*texts: str) -> str:
    """Joins those that are not empty."""
    return "\n\n".join(text for text in texts if text)


class ChatBuilder:
    """A format's reader sets what it knows of the chat, and adds the turns, each under the file's own key.

    Ids come from the content, so that reading a file again gives the same ones.
    """

    def __init__(self) -> None:
        self.title = ""
        self.source_id = ""  # the chat's id in the app that it comes from
        self.created: datetime | None = None
        self.updated: datetime | None = None
        self.current: object = None  # the key of the turn that ends the open branch
        self.pinned = False
        self.left_out: Counter[str] = Counter()  # by a noun in the plural
        self._nodes: dict[str, _Node] = {}
        self._last_key: str | None = None

    def add(self, key: object, parent: object, turn: Turn) -> None:
        """A turn of a tree. If no turn has the key `parent`, it starts a branch."""
        if str(key) in self._nodes:
            raise ValueError(f"two messages have the id {key}")
        parent_key = None if parent is None else str(parent)
        self._nodes[str(key)] = _Node(parent_key, turn)
        self._last_key = str(key)

    def append(self, *versions: Turn, chosen: int = 0) -> None:
        """The next turn of a list, in one or more versions. What follows it continues the chosen one."""
        if not versions:
            return
        parent = self._last_key
        keys = []
        for turn in versions:
            key = f"#{len(self._nodes)}"
            self.add(key, parent, turn)
            keys.append(key)
        self._last_key = keys[chosen] if chosen in range(len(keys)) else keys[0]
        self.current = self._last_key

    def build(self) -> Chat:
        """Raises `ValueError` for what is no chat."""
        times = [node.turn.created for node in self._nodes.values() if node.turn.created]
        started = self.created or min(times, default=self.updated or now())

        tree = _Tree(self._nodes, started, self.left_out)
        system_prompt = paragraphs(*tree.system_texts)
        if not tree.messages and not system_prompt:
            raise ValueError("it has no messages")

        if self.source_id:
            chat_id = digest(self.source_id)
        else:
            stated_start = started.timestamp() if self.created or times else None
            message_ids = [message.id for message in tree.messages]
            chat_id = digest(self.title, stated_start, system_prompt, *message_ids)
        return Chat(
            id=chat_id,
            title=_tidy_title(self.title) or title_from(_first_words(tree.messages)),
            created=started,
            updated=self.updated or max(times, default=started),
            settings=Settings(system_prompt=system_prompt),
            pinned=self.pinned,
            current_id=tree.message_id_at.get(str(self.current)) or _latest_end(tree.messages),
            tree=tree.messages,
        )


class _Inherited(NamedTuple):
    """What a turn takes over from the turns above it."""

    parent_id: str | None  # of the nearest one that became a message
    reasoning: str  # of those since then, as ChatGPT gives reasoning a turn of its own
    created: datetime  # for a turn without a time


class _Tree:
    """Makes messages of the turns, parents first. A turn with nothing to show becomes none."""

    def __init__(self, nodes: dict[str, _Node], started: datetime, left_out: Counter[str]) -> None:
        self.messages: list[Message] = []
        self.system_texts: dict[str, None] = {}  # each once, in order
        self.message_id_at: dict[str, str | None] = {}  # by key: that turn's message, or the nearest above
        self._left_out = left_out

        children = _children_by_parent(nodes, started)
        waiting = deque((key, _Inherited(None, "", started)) for key in children[None])
        while waiting:
            key, inherited = waiting.popleft()
            passed_on = self._take(key, nodes[key].turn, inherited, is_last=not children[key])
            self.message_id_at[key] = passed_on.parent_id
            waiting.extend((child, passed_on) for child in children[key])
        if len(self.message_id_at) < len(nodes):
            raise ValueError("its messages form a cycle")

    def _take(self, key: str, turn: Turn, inherited: _Inherited, is_last: bool) -> _Inherited:
        """Gives what the turn's children inherit."""
        role = _role_of(turn)
        created = turn.created or inherited.created
        reasoning = "" if role == "user" else paragraphs(inherited.reasoning, turn.reasoning)
        if role == "tool":
            self._left_out["tool results"] += 1
        if role == "system" and turn.text.strip():
            self.system_texts[turn.text] = None

        has_something_to_show = turn.text.strip() or turn.attachments or (reasoning and is_last)
        if role not in ("user", "assistant") or not has_something_to_show:
            return _Inherited(inherited.parent_id, reasoning, created)

        files = [(file.name, file.text) for file in turn.attachments]
        message_id = digest(key, inherited.parent_id, role, turn.text, reasoning, files)
        message = _question(message_id, turn) if role == "user" else _reply(message_id, turn, reasoning)
        message.parent_id = inherited.parent_id
        message.created = created
        self.messages.append(message)
        return _Inherited(message_id, "", created)


def _children_by_parent(nodes: dict[str, _Node], started: datetime) -> dict[str | None, list[str]]:
    """The keys of each turn's children, oldest first. Under `None` are the turns that start a branch."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for key in sorted(nodes, key=lambda key: nodes[key].turn.created or started):
        parent_key = nodes[key].parent_key
        children[parent_key if parent_key in nodes else None].append(key)
    return children


def _role_of(turn: Turn) -> str | None:
    """An unknown role is let pass, as `None`, only if no words are lost by that."""
    spelling = str(turn.role)
    role = _ROLES.get(spelling.strip().lower())
    if role is None and turn.text.strip():
        raise ValueError(f"a message has the unknown role {spelling[:_LONGEST_ROLE_QUOTED]!r}")
    return role


def _question(message_id: str, turn: Turn) -> Message:
    parts = plain_parts(well_formed(turn.text), attachments=tuple(turn.attachments))
    return Message(id=message_id, role="user", parts=parts)


def _reply(message_id: str, turn: Turn, reasoning: str) -> Message:
    text = well_formed(turn.text)
    if not reasoning:
        reasoning, text = _split_off_reasoning(text)
    return Message(
        id=message_id,
        role="assistant",
        parts=plain_parts(text, well_formed(reasoning)),
        model=well_formed(turn.model) if turn.model else None,
        ending=_COMPLETE,
    )


def _split_off_reasoning(text: str) -> tuple[str, str]:
    """Some apps leave a model's <think> block in the text. One that is never closed stays there."""
    splitter = ReasoningSplitter()
    reasoning, answer = split_whole(splitter, [text])
    if not reasoning or splitter.in_thought:
        return "", text
    return reasoning.rstrip(), answer


def _tidy_title(title: str) -> str:
    return well_formed(one_line(_CONTROL_CHARACTER.sub(" ", title)))[:_LONGEST_TITLE]


def _first_words(messages: list[Message]) -> str:
    """The user's if there are any, and otherwise the first message's."""
    for message in messages:
        if message.role == "user" and message.text.strip():
            return message.text
    return messages[0].text if messages else ""


def _latest_end(messages: list[Message]) -> str | None:
    """Only the ends of branches are compared, as an export can date a reply just before its question."""
    parent_ids = {message.parent_id for message in messages}
    ends = [message for message in reversed(messages) if message.id not in parent_ids]
    if not ends:
        return None
    return max(ends, key=lambda message: message.created).id
