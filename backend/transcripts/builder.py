"""Builds a chat from another format's messages, which may come in any order."""

import hashlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from backend.chat.chat import Chat, title_from
from backend.chat.events import Finished, FinishReason
from backend.chat.message import Attachment, Message, now
from backend.chat.settings import Settings
from backend.files import well_formed
from backend.generation.reasoning import ReasoningSplitter

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bot", "ai", "model", "bard", "bing"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(
        ("tool", "function", "function_call", "function_response", "observation", "ipython"), "tool"
    ),
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_COMPLETE = Finished(reason=FinishReason.END_OF_TURN)


@dataclass
class Turn:
    role: object = "system"  # as the file spells it; one without text only holds a place in the tree
    text: str = ""
    reasoning: str = ""
    created: datetime | None = None
    model: str | None = None
    attachments: list[Attachment] = field(default_factory=list)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class ChatBuilder:
    """Ids come from the content, so that reading a file again gives the same ones."""

    def __init__(self) -> None:
        self.title = self.source_id = ""
        self.created: datetime | None = None
        self.updated: datetime | None = None
        self.current: object = None
        self.pinned = False
        self.left_out: Counter[str] = Counter()
        self._turns: dict[str, tuple[str | None, Turn]] = {}
        self._last: str | None = None

    def add(self, key: object, parent: object, turn: Turn) -> None:
        if str(key) in self._turns:
            raise ValueError(f"two messages have the id {key}")
        self._last = str(key)
        self._turns[self._last] = (None if parent is None else str(parent), turn)

    def append(self, *versions: Turn, chosen: int = 0) -> None:
        """The next message of a list. What follows it continues the chosen version."""
        parent = self._last
        first = len(self._turns)
        for place, turn in enumerate(versions, first):
            self.add(f"#{place}", parent, turn)
        if versions:
            self.current = self._last = f"#{first + (chosen if 0 <= chosen < len(versions) else 0)}"

    def build(self) -> Chat:
        """Raises `ValueError` for what is no chat."""
        times = [turn.created for _, turn in self._turns.values() if turn.created]
        started = self.created or min(times, default=self.updated or now())
        tree, shown_for, system = self._walk(started)
        if not tree and not system:
            raise ValueError("it has no messages")
        first_words = next(
            (m.text for m in tree if m.role == "user" and m.text.strip()), tree[0].text if tree else ""
        )
        # Among the last messages of the branches, as an export can date a reply just before its question.
        parents = {message.parent_id for message in tree}
        ends = [message for message in reversed(tree) if message.id not in parents]
        latest = max(ends, key=lambda message: message.created).id if tree else None
        stated_start = started.timestamp() if self.created or times else None
        content = (self.title, stated_start, system, *(message.id for message in tree))
        return Chat(
            id=digest(self.source_id) if self.source_id else digest(*content),
            title=well_formed(" ".join(_CONTROL.sub(" ", self.title).split()))[:500]
            or title_from(first_words),
            created=started,
            updated=self.updated or max(times, default=started),
            settings=Settings(system_prompt=system),
            pinned=self.pinned,
            current_id=shown_for.get(str(self.current)) or latest,
            tree=tree,
        )

    def _walk(self, started: datetime) -> tuple[list[Message], dict[str, str | None], str]:
        """Parents first. A turn with nothing to show hands its place, and any reasoning, to its children."""
        children = defaultdict(list)
        for key, (parent, _) in sorted(self._turns.items(), key=lambda item: item[1][1].created or started):
            children[parent if parent in self._turns else None].append(key)
        tree: list[Message] = []
        shown_for: dict[str, str | None] = {}
        system: dict[str, None] = {}
        waiting: list[tuple[str, str | None, str, datetime]] = [
            (key, None, "", started) for key in children[None]
        ]
        for key, parent_id, thought, moment in waiting:
            turn = self._turns[key][1]
            role = self._role_of(turn)
            moment = turn.created or moment
            thought = "\n\n".join(filter(None, [thought, turn.reasoning])) if role != "user" else ""
            if role == "system" and turn.text.strip():
                system[turn.text] = None
            elif role in ("user", "assistant") and (
                turn.text.strip() or turn.attachments or (thought and not children[key])
            ):
                files = [(file.name, file.text) for file in turn.attachments]
                message_id = digest(key, parent_id, role, turn.text, thought, files)
                tree.append(_message(turn, role == "user", message_id, thought))
                tree[-1].parent_id, tree[-1].created, parent_id, thought = parent_id, moment, tree[-1].id, ""
            shown_for[key] = parent_id
            waiting += [(child, parent_id, thought, moment) for child in children[key]]
        if len(shown_for) < len(self._turns):
            raise ValueError("its messages form a cycle")
        return tree, shown_for, "\n\n".join(system)

    def _role_of(self, turn: Turn) -> str:
        role = _ROLES.get(str(turn.role).strip().lower())
        if role is None and turn.text.strip():
            raise ValueError(f"a message has the unknown role {str(turn.role)[:40]!r}")
        self.left_out["tool results"] += role == "tool"
        return role or "tool"


def _message(turn: Turn, is_user: bool, message_id: str, reasoning: str) -> Message:
    text = well_formed(turn.text)
    if is_user:
        return Message(id=message_id, role="user", text=text, attachments=tuple(turn.attachments))
    if not reasoning:
        splitter = ReasoningSplitter()
        thought, answer = splitter.feed(text)
        reasoning, text = (thought.rstrip(), answer) if thought and not splitter.in_thought else ("", text)
    model = well_formed(turn.model) if turn.model else None
    return Message(
        id=message_id,
        role="assistant",
        text=text,
        reasoning=well_formed(reasoning),
        model=model,
        ending=_COMPLETE,
    )
