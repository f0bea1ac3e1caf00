"""No menu item does nothing in silence."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication


def action(app, text):
    return next(each for each in app.window.findChildren(QAction) if each.text().replace("&", "") == text)


def test_in_an_empty_window_each_command_that_cannot_act_says_why(launch):
    app = launch()
    QApplication.clipboard().clear()
    app.find("Message").setFocus()
    for command, reason in {
        "Undo delete": "no deletion",
        "Cut": "To cut",
        "Copy": "To copy",
        "Paste": "clipboard holds nothing",
        "Retry the last reply": "no reply to retry",
        "Continue the last reply": "cut short",
        "Copy the last reply": "no reply to copy",
        "Answer now": "not reasoning",
        "Rename chat": "can be renamed",
        "Delete chat": "nothing to delete",
        "Usual text size": "usual size already",
    }.items():
        app.menu(command)
        assert any(reason in text for text in app.labels()), command
    app.menu("Pin or unpin chat")
    assert app.titles() == ["New chat"]


@pytest.mark.parametrize(("command", "end"), [("Larger text", "largest"), ("Smaller text", "smallest")])
def test_the_text_size_says_when_it_can_go_no_further(launch, command, end):
    app = launch()
    for _ in range(11):
        app.menu(command)
    app.see(f"{end} size already")
    app.menu("Usual text size")


def test_stop_is_enabled_only_while_there_is_something_to_stop(scripted):
    gate = threading.Event()
    app = scripted(["So far", gate, " and on"])
    stop = action(app, "Stop the reply")
    assert not stop.isEnabled()
    app.type("Message", "Hi")
    app.until(app.replies)
    stop.trigger()
    gate.set()
    app.finish()
    assert app.state.chats.current.messages[-1].ending.reason == "cancelled"
    assert not stop.isEnabled()


def test_retry_and_copy_in_a_chat_that_ends_with_a_question(scripted):
    app = scripted("First", "Second", "Third")
    app.ask("One")
    app.ask("Two")
    app.state.edits.delete(app.state.chats.current.messages[-1])
    app.menu("Copy the last reply")
    assert QApplication.clipboard().text() == "First"
    app.menu("Retry the last reply")
    app.until(lambda: app.replies() == ["First", "Third"])


def test_the_clipboard_commands_act_on_the_focused_field(launch):
    app = launch()
    app.type("Message", "walrus", enter=False)
    app.find("Message").setFocus()
    app.press("Message", Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    app.menu("Cut")
    assert app.draft() == ""
    app.menu("Paste")
    app.menu("Paste")
    assert app.draft() == "walruswalrus"
    app.find("Chats").setFocus()
    app.menu("Paste")
    app.see("click in a text field")
