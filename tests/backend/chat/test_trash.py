from contextlib import closing
from copy import deepcopy
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from backend import Chat
from backend.chat.trash import Trash
from backend.storage.store import Store
from tests.support.chats import chats


def chat_of(*texts):
    chat = Chat()
    for text in texts:
        chat.add("user", text)
    return chat


def by_id(chat):
    return {message.id: message for message in chat.tree}


@given(chats().filter(lambda chat: chat.tree), st.data())
def test_any_deletion_leaves_a_whole_chat_and_can_be_undone_in_the_store_too(chat, data):
    before = deepcopy(chat)
    trash = Trash(chat)
    with closing(Store(None)) as store:
        store.save(chat)
        deletion = trash.delete(data.draw(st.sampled_from(chat.messages)))
        store.save(chat, deletion.moved_up, [message.id for message in deletion.removed])
        assert store.load(chat.id) == replace(chat)
        store.save(chat, trash.restore(deletion))
        assert chat == before
        assert store.load(chat.id).messages == before.messages


@given(chats().filter(lambda chat: chat.tree), st.data())
def test_deletions_undone_in_any_order_give_the_chat_back(chat, data):
    before = deepcopy(chat)
    trash = Trash(chat)
    deletions = []
    with closing(Store(None)) as store:
        store.save(chat)
        while chat.tree and len(deletions) < 4:
            deletion = trash.delete(data.draw(st.sampled_from(chat.messages)))
            store.save(chat, deletion.moved_up, [message.id for message in deletion.removed])
            deletions.append(deletion)
        for deletion in data.draw(st.permutations(deletions)):
            for each in [*trash.versions_around(deletion), deletion]:
                store.save(chat, trash.restore(each))
            assert by_id(store.load(chat.id)) == by_id(replace(chat))
    assert by_id(chat) == by_id(before)


def test_undoing_the_earlier_of_two_deletions_brings_back_that_message_alone():
    chat = chat_of("a", "b", "c", "d")
    trash = Trash(chat)
    first = trash.delete(chat.messages[1])
    trash.delete(chat.messages[1])
    changed = trash.restore(first)
    assert [message.text for message in chat.messages] == ["a", "b", "d"]
    assert [message.text for message in changed] == ["b", "d"]


def test_a_message_that_an_import_brought_back_is_not_added_twice():
    chat = chat_of("a", "b")
    trash = Trash(chat)
    deletion = trash.delete(chat.messages[1])
    chat.tree.append(replace(deletion.removed[0]))
    assert trash.restore(deletion) == []
    assert len(chat.tree) == 2
