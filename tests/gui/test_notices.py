"""Notices stay with their chat, and closing the window says what it would lose."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from backend.transcripts import writing
from backend.transcripts.reading import TranscriptReader


def notices(app):
    return [notice.text for notice in app.state.notices.in_front]


def test_a_notice_about_a_chat_stays_in_that_chat(scripted, tmp_path):
    app = scripted("ok", context=64)
    app.ask("first")
    app.pick("More", "Delete message")
    app.ask("x" * 100)
    app.see("shorten it")
    app.choose_file("Attach files…", tmp_path / "home" / "chats.db")
    app.see("chats.db is")
    shown = notices(app)
    app.click("New chat")
    assert notices(app) == []
    app.ask("second")
    app.open_chat("first")
    assert notices(app) == shown
    app.click("Dismiss")
    app.see("shorten it")


def test_a_passing_remark_is_not_taken_along(scripted, tmp_path):
    app = scripted("ok")
    app.ask("first")
    app.export("Caesura", tmp_path / "a.json")
    app.see("Saved a.json")
    app.click("New chat")
    assert notices(app) == []


def test_what_a_file_lost_is_said_until_it_is_sent(scripted, tmp_path):
    path = tmp_path / "sizes.csv"
    path.write_bytes("Größe;Preis\nGroß;12 €\nMittelgroß;9 €\nÜbergröße;15 €\n".encode("cp1252"))
    app = scripted("ok")
    app.choose_file("Attach files…", path)
    app.see("sizes.csv was read as Windows-125")
    app.choose_file("Attach files…", path)
    app.see("attached already")
    (tmp_path / "plain.txt").write_text("walrus")
    app.choose_file("Attach files…", tmp_path / "plain.txt")
    app.click("Remove plain.txt")
    assert "attached already" not in app.see("sizes.csv was read as")
    app.ask("How much?")
    assert notices(app) == []


@pytest.fixture
def slow_export(scripted, tmp_path, monkeypatch):
    """An app whose export waits at the gate, with its file half written."""
    gate, reached, save = threading.Event(), threading.Event(), writing.save

    def after_the_gate(chats):
        yield next(chats)
        reached.set()
        gate.wait(60)
        yield from chats

    monkeypatch.setattr(writing, "save", lambda chats, *rest: save(after_the_gate(chats), *rest))
    app = scripted("ok")
    for text in ("first", "second"):
        app.click("New chat")
        app.ask(text)
    (tmp_path / "out").mkdir()
    app.export("Caesura", tmp_path / "out" / "all.json", "All 2")
    assert reached.wait(60)
    yield app, gate
    gate.set()


def test_closing_during_an_export_is_refused_once_and_the_export_goes_on(slow_export, tmp_path):
    app, gate = slow_export
    assert not app.window.close()
    app.see("still saving all.json")
    gate.set()
    app.see("Saved 2 chats")
    assert notices(app) == ["Saved 2 chats in all.json."]
    assert len(list(TranscriptReader(tmp_path / "out" / "all.json"))) == 2
    assert app.window.close()


def test_closing_again_stops_the_export_and_leaves_no_part_of_a_file(slow_export, tmp_path, monkeypatch):
    app, gate = slow_export
    monkeypatch.setattr("gui.state.app._EXIT_WAIT_SECONDS", 60)
    assert not app.window.close()
    threading.Timer(0.5, gate.set).start()
    assert app.window.close()
    assert list((tmp_path / "out").iterdir()) == []


def test_each_new_edit_gets_its_own_warning_before_closing(scripted):
    app = scripted("ok")
    app.ask("a")
    for _ in range(2):
        app.press("Message", Qt.Key.Key_Up)
        assert not app.window.close()
        app.see("still being edited")
        app.press("Edited text", Qt.Key.Key_Escape)
        assert notices(app) == []


def test_an_edit_in_a_deleted_chat_does_not_hold_the_window_open(scripted):
    app = scripted("ok")
    app.ask("a")
    app.press("Message", Qt.Key.Key_Up)
    app.menu("Delete chat")
    assert app.window.close()


def test_sending_and_stopping_during_a_slow_step_both_answer(scripted):
    gate = threading.Event()
    app = scripted(["one ", gate])
    app.type("Message", "Hi")
    app.until(lambda: app.replies() == ["one"])
    app.type("Message", "And?")
    app.see("still writing")
    app.click("Stop")
    app.see("Stopping…")
    gate.set()
    app.finish()
    assert (notices(app), app.draft()) == ([], "And?")


def test_renaming_works_from_search_results_and_an_empty_name_is_refused(scripted):
    app = scripted("ok")
    app.ask("walrus")
    app.type("Search chats", "walrus", enter=False)
    app.find("Search results")
    app.menu("Rename chat")
    app.qtbot.keyClicks(app.find("Chats").findChild(QLineEdit), " \r")
    app.see("cannot be empty")
    assert app.titles() == ["walrus"]
