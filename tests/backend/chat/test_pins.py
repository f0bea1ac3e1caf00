"""What becomes of pins, pictures and the summary when a chat's tree is changed."""

from hypothesis import given
from hypothesis import strategies as st

from backend import Chat
from backend.chat import editing
from backend.chat.chat import Summary
from backend.chat.context import summarised_count
from backend.chat.parts import Image
from backend.chat.trash import Trash

PHOTO = Image("bike.png", "image/png", b"pixels")


def chat_of_four():
    """The first and the third message are pinned, and the summary covers the first two."""
    chat = Chat(note="Be brief.")
    first = chat.add("user", "a", images=(PHOTO,))
    second = chat.add("assistant", "b")
    third = chat.add("user", "c")
    chat.add("assistant", "d")
    chat.pinned_ids = (first.id, third.id)
    chat.summary = Summary(text="a and b", last_message_id=second.id)
    return chat


def pinned(chat):
    return "".join(message.text for message in chat.messages if message.id in chat.pinned_ids)


def end_of_summary(chat):
    """Empty if it does not apply to the open branch."""
    count = summarised_count(chat.summary, chat.messages)
    return chat.messages[count - 1].text if count else ""


def test_a_picture_alone_names_the_chat():
    chat = Chat()
    assert (chat.add("user", images=(PHOTO,)).images, chat.title) == ((PHOTO,), "bike.png")


def test_an_edit_keeps_pictures_pins_and_the_summary_on_both_branches():
    chat = chat_of_four()
    original = chat.messages[0]
    edited, *_ = editing.edit(chat, original, "A", keep_later=True)
    assert (edited.images, pinned(chat), end_of_summary(chat)) == ((PHOTO,), "Ac", "b")
    chat.select(original)
    assert (pinned(chat), end_of_summary(chat)) == ("ac", "b")
    assert end_of_summary(editing.fork(chat, chat.messages[-1])) == "b"
    Trash(chat).delete(edited)
    assert (end_of_summary(chat), chat.summary.other_ends) == ("b", ())


def test_an_edit_after_the_summary_keeps_it():
    chat = chat_of_four()
    editing.edit(chat, chat.messages[2], "C", keep_later=False)
    assert (pinned(chat), end_of_summary(chat)) == ("aC", "b")


def test_a_fork_takes_what_belongs_to_its_messages():
    chat = chat_of_four()
    short, long = (editing.fork(chat, chat.messages[place]) for place in (0, 2))
    assert (len(short.pinned_ids), short.summary, short.note) == (1, None, "Be brief.")
    assert (pinned(long), end_of_summary(long), long.messages[0].images) == ("ac", "b", (PHOTO,))


def test_deleting_shortens_the_summary_and_takes_pins_off():
    chat = chat_of_four()
    trash = Trash(chat)
    trash.delete(chat.messages[1])
    assert end_of_summary(chat) == "a"
    trash.delete(chat.messages[0])
    assert (chat.summary, chat.pinned_ids) == (None, (chat.messages[0].id,))


def test_the_summary_of_a_deleted_version_goes_with_it():
    chat = chat_of_four()
    original = chat.messages[1]
    chat.rewind(original)
    chat.add("assistant", "B")
    trash = Trash(chat)
    deletion = trash.delete(original)
    assert chat.summary is None
    trash.restore(deletion)
    assert chat.summary.last_message_id == original.id


def test_undo_keeps_a_summary_that_was_written_meanwhile():
    chat = chat_of_four()
    trash = Trash(chat)
    deletion = trash.delete(chat.messages[1])
    chat.summary = Summary(text="Newer", last_message_id=chat.current_id)
    trash.restore(deletion)
    assert (chat.summary.text, end_of_summary(chat)) == ("Newer", "d")


@given(st.permutations(range(4)), st.permutations(range(4)))
def test_undo_in_any_order_brings_pins_and_the_summary_back(deleting, restoring):
    chat = chat_of_four()
    messages, pins, summary = chat.messages, set(chat.pinned_ids), chat.summary
    trash = Trash(chat)
    deletions = {place: trash.delete(messages[place]) for place in deleting}
    for place in restoring:
        trash.restore(deletions[place])
        present = {message.id for message in chat.tree}
        assert set(chat.pinned_ids) == pins & present
        assert chat.summary is None or chat.summary.last_message_id in present
    assert chat.summary == summary
