"""The window, started again on a store that has been used."""

from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QListWidget

from backend import Chat
from backend.storage.store import Store
from gui.views.sidebar.chat_list import CHAT_ID


@pytest.fixture
def used_store():
    """Chats over some weeks, so that the list has several headings."""
    with closing(Store.open_default()) as store, store.writing():
        for number in range(40):
            chat = Chat(pinned=number == 5)
            chat.add("user", f"chat {number}")
            chat.add("assistant", f"reply {number}")
            chat.updated -= timedelta(hours=15 * number)
            store.save(chat)


def assert_rows_are_laid_out(view):
    """Each row has the height that its text and padding need, and starts where the last one ends."""
    rows = [view.visualItemRect(view.item(index)) for index in range(view.count())]
    assert len(rows) > 1
    assert [row.height() for row in rows] == [view.sizeHintForRow(index) for index in range(view.count())]
    assert all(above.bottom() < below.top() for above, below in pairwise(rows))
    assert min(row.height() for row in rows) > view.fontMetrics().height() + 8


def assert_clicks_open_what_is_under_them(app):
    chats = app.find("Chats")
    items = [item for item in map(chats.item, range(12)) if item.data(CHAT_ID)]
    for edge in ("top", "bottom"):
        for item in items:
            chats.scrollToItem(item)
            row = chats.visualItemRect(item)
            height = row.top() + 2 if edge == "top" else row.bottom() - 2
            app.qtbot.mouseClick(chats.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(40, height))
            assert app.replies() == [item.text().replace("chat", "reply")]


@pytest.mark.parametrize("left_open", ["chat 0", "chat 3", "chat 39"])
def test_the_list_of_chats_after_a_restart(launch, used_store, left_open):
    app = launch()
    app.find("Chats").scrollToItem(app.find("Chats").findItems(left_open, Qt.MatchFlag.MatchExactly)[0])
    app.open_chat(left_open)
    app = launch()
    chats = app.find("Chats")
    assert_rows_are_laid_out(chats)
    [selected] = chats.selectedItems()
    assert selected.text() == left_open
    assert chats.viewport().rect().contains(chats.visualItemRect(selected).center())
    assert_clicks_open_what_is_under_them(app)


def test_the_list_stays_laid_out_when_headings_move_and_the_theme_changes(launch, used_store):
    app = launch()
    app.open_chat("chat 3")
    for command in ("Pin or unpin chat", "Dark theme", "Delete chat", "Undo delete", "System theme"):
        app.menu(command)
        assert_rows_are_laid_out(app.find("Chats"))
    assert_clicks_open_what_is_under_them(app)


def test_a_list_that_was_folded_away_at_launch(launch, used_store):
    app = launch()
    app.open_chat("chat 3")
    app.click("Show or hide chats")
    app = launch()
    app.click("Show or hide chats")
    assert_rows_are_laid_out(app.find("Chats"))


def test_the_other_lists_are_laid_out_too(launch, used_store):
    app = launch()
    app.type("Search chats", "reply", enter=False)
    assert_rows_are_laid_out(app.find("Search results"))
    app.menu("Export…")
    [formats] = app.all("Format", QListWidget)
    assert_rows_are_laid_out(formats)
    assert formats.verticalScrollBar().maximum() == 0
    app.click("Cancel")
