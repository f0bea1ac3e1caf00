"""What a reply records of its branch stays true while messages are deleted and restored."""

from hypothesis import given
from hypothesis import strategies as st

from backend import Chat, Finished, FinishReason
from backend.chat.context import left_out
from backend.chat.trash import Trash


def add_reply(chat, cut, kept):
    """Gives its id, and those of the messages that it saw."""
    earlier = chat.messages
    cut = min(cut, len(earlier))
    kept = tuple(place for place in sorted(kept) if place < cut)
    reply = chat.add("assistant", "ok")
    reply.ending = Finished(
        reason=FinishReason.END_OF_TURN, dropped_messages=cut - len(kept), kept_messages=kept
    )
    return reply.id, {message.id for place, message in enumerate(earlier) if place >= cut or place in kept}


PLACE = st.integers(0, 9)
STEP = st.tuples(st.sampled_from(["reply", "delete", "restore"]), PLACE, st.sets(PLACE, max_size=2))


@given(st.lists(STEP, min_size=8, max_size=30))
def test_each_reply_saw_the_same_messages_whatever_is_deleted_and_restored(steps):
    chat = Chat()
    saw = dict(add_reply(chat, cut, {1}) for cut in (0, 0, 0, 1, 3, 3))
    trash = Trash(chat)
    deletions = []
    for action, number, kept in steps:
        before = {message.id: message.ending for message in chat.tree}
        reported = []
        if action == "reply":
            saw.update([add_reply(chat, number, kept)])
        elif action == "delete" and chat.tree:
            deletions.append(trash.delete(chat.tree[number % len(chat.tree)]))
            reported = deletions[-1].shifted
        elif deletions and not trash.versions_around(deletions[number % len(deletions)]):
            reported = trash.restore(deletions.pop(number % len(deletions)))

        branch = chat.messages
        for place, reply in enumerate(branch):
            unseen = {*left_out(reply.ending), *reply.ending.missed_messages}
            assert unseen == {at for at in range(place) if branch[at].id not in saw[reply.id]}
            assert reply in reported or before.get(reply.id, reply.ending) == reply.ending
