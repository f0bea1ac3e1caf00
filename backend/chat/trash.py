"""Deletes a chat's messages, and brings them back in any order."""

from collections.abc import Iterator
from dataclasses import dataclass

from backend.chat.chat import Chat, Summary
from backend.chat.editing import parents_first
from backend.chat.message import Message
from backend.chat.places import Gaps, ReplyPlaces


@dataclass(frozen=True, eq=False)
class Deletion:
    """What one deletion did, which is all that Undo needs."""

    removed: list[Message]  # the one that was picked, and then any that went with it
    moved_up: list[Message]  # the children that took its place
    is_version: bool  # it was one of several, so all that followed it went too
    current_before: str | None  # the end of the open branch
    current_after: str | None
    unpinned_ids: tuple[str, ...]  # of the removed messages that were pinned
    shifted: list[Message]  # the later replies whose endings named messages by places that have moved


class Trash:
    """Remembers whose child each message really is, while messages between them are deleted.

    In the chat, a message hangs from the nearest of its real ancestors that is still there.
    """

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._real_parents: dict[str, str | None] = {}
        self._removed_by: dict[str, Deletion] = {}
        self._places = ReplyPlaces()
        # The chat's summary as it was written, and as the deletions since then have left it.
        self._real_summary: Summary | None = None
        self._placed_summary: Summary | None = None

    def delete(self, message: Message) -> Deletion:
        """One of several versions goes with all that follows it. A lone message leaves the rest joined up."""
        chat = self._chat
        self._places.remember(chat.tree, self._gaps())
        other_versions = [other for other in chat.alternatives(message) if other is not message]
        removed = _with_descendants(chat, message) if other_versions else [message]
        removed_ids = {each.id for each in removed}
        chat.tree = [other for other in chat.tree if other.id not in removed_ids]
        moved_up = [other for other in chat.tree if other.parent_id == message.id]
        for each in [*removed, *moved_up]:
            self._real_parents.setdefault(each.id, each.parent_id)
        for child in moved_up:
            child.parent_id = message.parent_id

        current_before = chat.current_id
        if current_before in removed_ids and other_versions:
            chat.select(other_versions[-1])
        elif current_before in removed_ids:
            chat.rewind(message)
        unpinned = tuple(pinned_id for pinned_id in chat.pinned_ids if pinned_id in removed_ids)
        chat.pinned_ids = tuple(pinned_id for pinned_id in chat.pinned_ids if pinned_id not in removed_ids)
        deletion = Deletion(
            removed, moved_up, bool(other_versions), current_before, chat.current_id, unpinned, shifted=[]
        )
        self._removed_by |= dict.fromkeys(removed_ids, deletion)
        deletion.shifted.extend(self._places.shift(chat.tree, self._gaps()))
        self._place_summary()
        return deletion

    def versions_around(self, deletion: Deletion) -> list[Deletion]:
        """The deleted versions that `deletion` lies inside, outermost first. Restore those before it."""
        ancestor_ids = self._deleted_ancestors(deletion.removed[0].id)
        deletions = dict.fromkeys(self._removed_by[ancestor_id] for ancestor_id in ancestor_ids)
        return [outer for outer in reversed(deletions) if outer.is_version]

    def restore(self, deletion: Deletion) -> list[Message]:
        """Undoes a deletion, and gives the messages that came back or changed."""
        chat = self._chat
        self._places.remember(chat.tree, self._gaps())
        for message in deletion.removed:
            self._removed_by.pop(message.id, None)
        chat.pinned_ids = tuple(dict.fromkeys([*chat.pinned_ids, *deletion.unpinned_ids]))
        self._place_summary()
        # Importing an earlier copy of the chat may have brought some of them back already.
        present = {message.id for message in chat.tree}
        returning = [message for message in deletion.removed if message.id not in present]
        if not returning:
            return []
        changed = {message.id: message for message in returning}
        tree = [*chat.tree, *returning]
        for message in tree:
            if message.id in self._real_parents:
                parent_id = self._nearest_ancestor(message.id)
                if parent_id != message.parent_id:
                    message.parent_id = parent_id
                    changed[message.id] = message
        chat.tree = parents_first(sorted(tree, key=lambda message: message.created))
        changed |= {reply.id: reply for reply in self._places.shift(chat.tree, self._gaps())}
        self._bring_into_view(returning[0], deletion)
        return list(changed.values())

    def _gaps(self) -> Gaps:
        gaps: dict[str, tuple[int, ...]] = {}
        next_places: dict[str | None, int] = {None: 0}  # by the parent's id, with every message back
        for message in self._chat.tree:
            start = next_places[message.parent_id]
            count = len(list(self._deleted_ancestors(message.id))) if message.id in self._real_parents else 0
            gaps[message.id] = gaps.get(message.parent_id or "", ()) + tuple(range(start, start + count))
            next_places[message.id] = start + count + 1
        return gaps

    def _place_summary(self) -> None:
        if self._chat.summary != self._placed_summary:  # the user has written, changed or removed it since
            self._real_summary = self._chat.summary
        self._placed_summary = self._without_deleted_end(self._real_summary)
        self._chat.summary = self._placed_summary

    def _without_deleted_end(self, summary: Summary | None) -> Summary | None:
        return summary.ending_at(filter(None, map(self._end_in_place_of, summary.ends))) if summary else None

    def _end_in_place_of(self, last_id: str) -> str | None:
        """A summary whose last message is deleted ends one earlier. It goes along with a deleted version."""
        if last_id not in self._removed_by:
            return last_id
        deleted_ids = [last_id, *self._deleted_ancestors(last_id)]
        if any(self._removed_by[each].is_version for each in deleted_ids):
            return None
        return self._nearest_ancestor(last_id)

    def _bring_into_view(self, message: Message, deletion: Deletion) -> None:
        """Opens the branch of a restored message, unless the user has taken the chat another way since."""
        chat = self._chat
        follows_the_end = chat.current_id == message.parent_id
        deleting_moved_the_end = deletion.current_after != deletion.current_before
        has_not_moved_since = chat.current_id == deletion.current_after
        if follows_the_end or (deleting_moved_the_end and has_not_moved_since):
            below = {other.id: other for other in _with_descendants(chat, message)}
            earlier_end = below.get(deletion.current_before or "")
            chat.select(earlier_end or message)

    def _deleted_ancestors(self, message_id: str) -> Iterator[str]:
        """Nearest first, up to the first ancestor that is in the chat."""
        parent_id = self._real_parents[message_id]
        while parent_id in self._removed_by:
            yield parent_id
            parent_id = self._real_parents[parent_id]

    def _nearest_ancestor(self, message_id: str) -> str | None:
        """The nearest of a message's real ancestors that is in the chat."""
        parent_id = self._real_parents[message_id]
        while parent_id in self._removed_by:
            parent_id = self._real_parents[parent_id]
        return parent_id


def _with_descendants(chat: Chat, message: Message) -> list[Message]:
    found = {message.id: message}
    for other in chat.tree:
        if other.parent_id in found:
            found[other.id] = other
    return list(found.values())
