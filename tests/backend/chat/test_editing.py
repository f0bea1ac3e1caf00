from contextlib import closing
from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.chat import editing
from backend.chat.chat import title_from
from backend.storage.store import Store
from tests.support.chats import chats


@given(chats().filter(lambda chat: chat.tree), st.data())
def test_any_deletion_leaves_a_whole_chat_and_can_be_undone_in_the_store_too(chat, data):
    before = deepcopy(chat)
    with closing(Store(None)) as store:
        store.save(chat)
        deletion = editing.delete(chat, data.draw(st.sampled_from(chat.messages)))
        store.save(chat, deletion.moved_up, [message.id for message in deletion.removed])
        assert store.load(chat.id) == replace(chat)
        editing.restore(chat, deletion)
        store.save(chat, [*deletion.removed, *deletion.moved_up])
        assert chat == before
        assert store.load(chat.id).messages == before.messages


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Hi! Can you plan my trip to Lisbon? It is in May.", "Can you plan my trip to Lisbon?"),
        ("# **Fix** this function for me\n```py\nx\n```", "Fix this function for me"),
        ("word " * 40, "word " * 10 + "word…"),
        ("Hi", "Hi"),
    ],
)
def test_titles(text, title):
    assert title_from(text) == title
