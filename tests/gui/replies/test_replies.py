import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtWidgets import QApplication

from tests.support.errors import assert_plain_sentence
from tests.support.window import stored_chats


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


def test_shift_enter_breaks_the_line_and_composing_sends_nothing(scripted):
    app = scripted("ok")
    app.type("Message", "one", enter=False)
    app.press("Message", modifier=Qt.KeyboardModifier.ShiftModifier)
    QApplication.sendEvent(app.find("Message"), QInputMethodEvent("にほ", []))
    app.press("Message")
    assert app.state.chats.current.tree == []
    commit = QInputMethodEvent()
    commit.setCommitString("日本\u00a0")
    QApplication.sendEvent(app.find("Message"), commit)
    app.press("Message")
    app.finish()
    assert stored_chats()[0].messages[0].text == "one\n日本\u00a0"


def test_enter_while_streaming_keeps_the_typed_text(scripted, gate):
    app = scripted(["first", gate, " part"])
    app.type("Message", "Hi")
    app.type("Message", "next")
    app.press("Message")
    app.press("Message")
    gate.set()
    app.finish()
    assert (app.replies(), app.draft()) == (["first part"], "next")


@pytest.mark.parametrize("how", ["button", "escape"])
def test_stopping_shows_and_saves_held_text(scripted, gate, how):
    app = scripted(["so EN", gate, "x and more"])
    app.type("Add a keyword", "ENx!")
    app.type("Message", "Hi")
    app.until(lambda: app.replies() == ["so"] and len(app.model.engine.steps) == 10)
    if how == "button":
        app.click("Stop")
    else:
        app.window.activateWindow()
        app.until(app.window.isActiveWindow)
        app.press("Message", Qt.Key.Key_Escape)
    gate.set()
    app.see("Stopped by you")
    assert app.replies() == [stored_chats()[0].messages[-1].text] == ["so EN"]


def test_a_reply_in_progress_is_on_disk_and_lands_in_its_own_chat(scripted, gate):
    app = scripted(["so far", gate, " and on"])
    app.type("Message", "Hi")
    assert stored_chats()[0].messages[0].text == "Hi"
    app.until(lambda: stored_chats()[0].messages[-1].text == "so far")
    app.click("New chat")
    app.click("Choose a model")
    gate.set()
    app.finish()
    app.click("Cancel")
    assert app.replies() == []
    app.open_chat("Hi")
    assert app.replies() == ["so far and on"]


def test_a_keyword_added_while_streaming_applies(scripted, gate):
    app = scripted(["one ", gate, "two three"])
    app.type("Message", "Hi")
    app.type("Add a keyword", "THREE")
    gate.set()
    app.see("Stopped at “three” by “THREE”")
    assert app.replies() == ["one two"]


def test_retry_keeps_both_replies_and_copy_gives_the_source(scripted):
    app = scripted("**one**", "two")
    app.ask("Hi")
    app.click("Retry")
    app.see("2/2")
    assert app.replies() == ["two"]
    app.click("Previous version")
    app.click("Copy")
    assert (app.replies(), QApplication.clipboard().text()) == (["one"], "**one**")
    assert scripted("").replies() == ["one"]


def test_a_message_longer_than_the_context_returns_to_the_composer(scripted):
    app = scripted("ok", context=128)
    app.ask("x" * 200)
    assert_plain_sentence(app.see("does not fit"), "128 tokens")
    assert (app.draft(), stored_chats()[0].tree, stored_chats()[0].draft) == ("x" * 200, [], "x" * 200)
    for _ in range(4):
        app.ask("short")
    assert app.replies() == ["ok"] * 4
    app.see("no longer fit")


def test_nan_keeps_the_partial_reply_and_offers_a_retry(scripted):
    app = scripted(["so far", np.full(9, np.nan, np.float32)], "fine")
    app.ask("Hi")
    app.see("NaN")
    assert app.replies() == ["so far"]
    app.click("Try again")
    app.until(lambda: app.replies() == ["fine"])


def test_reasoning_is_folded_away(scripted):
    app = scripted("<think>hm</think>Yes")
    app.ask("Hi")
    assert (app.replies(), len(app.all("Reasoning"))) == (["Yes"], 1)
    app.click("Reasoning")
    assert app.find("Reasoning").toPlainText() == "hm"


def following_a_held_reply(scripted, gate):
    app = scripted(["line\n\n" * 60, gate, "more\n\n" * 30])
    app.type("Message", "Hi")
    bar = app.find("Transcript").verticalScrollBar()
    app.until(
        lambda: app.replies() and app.replies()[0].count("line") == 60 and bar.value() == bar.maximum() > 0
    )
    return app, bar


def test_the_view_follows_a_reply_only_while_the_reader_is_at_the_end(scripted, gate):
    app, bar = following_a_held_reply(scripted, gate)
    bar.triggerAction(bar.SliderAction.SliderPageStepSub)
    place = bar.value()
    gate.set()
    app.finish()
    assert bar.value() == place < bar.maximum()


def test_dragging_in_a_reply_holds_it_still(scripted, gate):
    app, bar = following_a_held_reply(scripted, gate)
    text, place = app.find("Reply").viewport(), bar.value()
    app.qtbot.mousePress(text, Qt.MouseButton.LeftButton, pos=QPoint(2, text.height() - 10))
    app.qtbot.mouseMove(text, QPoint(30, text.height() - 50))
    app.qtbot.mouseRelease(text, Qt.MouseButton.LeftButton)
    gate.set()
    app.finish()
    assert bar.value() == place < bar.maximum()


def test_a_selection_outlasts_the_text_that_arrives(scripted, gate):
    app = scripted(["a walrus swims ", gate, "far"])
    app.type("Message", "Hi")
    app.until(lambda: app.replies() == ["a walrus swims"])
    view = app.find("Reply")
    view.setTextCursor(view.document().find("walrus"))
    gate.set()
    app.finish()
    assert (app.replies(), view.selected_text()) == (["a walrus swims far"], "walrus")


def test_the_draft_is_read_while_it_is_typed_unless_that_is_switched_off(scripted):
    app = scripted("ok")
    engine = app.model.engine
    app.type("Message", "walrus", enter=False)
    app.until(lambda: "walrus" in engine.cached_text)
    app.menu("Settings…")
    app.click("Read ahead while I type")
    app.click("Done")
    app.type("Message", "otter", enter=False)
    app.qtbot.wait(1000)  # only time can show that nothing happens
    assert "otter" not in engine.cached_text
