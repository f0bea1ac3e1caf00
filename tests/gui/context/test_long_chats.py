from PySide6.QtCore import Qt

from backend.chat.context import before_cut
from backend.storage import chat_caches
from tests.support.scripted import Pause
from tests.support.window import stored_chats

CONTEXT = 900


def chat_until_messages_leave(app):
    count = app.state.chats.current.messages[-1].ending.dropped_messages if app.replies() else 0
    while app.replies() == [] or app.state.chats.current.messages[-1].ending.dropped_messages <= count:
        app.find("Message").setPlainText("More talk. " * 20)
        app.press("Message")
        app.finish()


def script_next(app, *scripts):
    app.model.engine.scripts = [*scripts, "ok"]


def test_a_pinned_message_and_the_note_stay_when_the_rest_leaves(scripted):
    app = scripted("ok", context=CONTEXT)
    app.menu("Pin or unpin the message")
    app.see("no message to pin")
    app.click("Note and summary")
    app.type("Pinned note", "Call me <b>Ada</b>.", enter=False)
    assert not app.all("Summary")
    app.click("Done")
    app.ask("The code is walrus.")
    app.menu("Pin or unpin the message")
    app.ask("The colour is teal.")

    app = scripted("ok", context=CONTEXT)
    chat_until_messages_leave(app)
    prompt = app.model.engine.last_prompt
    assert "walrus" in prompt and "Call me <b>Ada</b>." in prompt and "teal" not in prompt
    app.see("except what is pinned")
    dropped = stored_chats()[0].messages[-1].ending.dropped_messages
    app.until(lambda: app.labels().count("Out of context") == dropped and app.all("Pinned"))

    app.press("Pinned", Qt.Key.Key_Space)
    app.ask("And now?")
    assert "walrus" not in app.model.engine.last_prompt
    assert (stored_chats()[0].pinned_ids, app.all("Pinned")) == ((), [])
    app.pick("More", "Pin message")
    assert app.state.chats.current.pinned_ids == (app.state.chats.current.current_id,)


def test_a_summary_streams_and_can_be_stopped_edited_renewed_and_removed(scripted):
    app = scripted("ok", context=CONTEXT)
    chat_until_messages_leave(app)
    messages = stored_chats()[0].tree
    pause = Pause()
    script_next(app, ["They talk", pause, "ed."], "They talked.", "Talk.")
    app.click("Summarise them")
    app.until(lambda: app.find("Summary").toPlainText() == "They talk")
    assert not app.state.replies.can_start
    app.click("Stop writing")
    pause.set()
    app.click("Summarise")
    app.until(lambda: app.all("Write anew"))
    assert app.find("Summary").toPlainText() == "They talked."

    app.type("Summary", "It was about <i>owls</i>.", enter=False)
    app.click("Write anew")
    app.until(lambda: app.all("Write anew") and app.find("Summary").toPlainText() == "Talk.")
    app.click("Undo")
    app.click("Remove")
    assert app.state.chats.current.summary is None
    app.click("Done")
    app.click("Undo")

    app = scripted("ok", context=CONTEXT)
    assert stored_chats()[0].tree == messages
    app.see("Only in the summary")
    app.ask("Well?")
    assert "It was about <i>owls</i>." in app.model.engine.last_prompt
    app.see("It had the summary.")
    chat_until_messages_leave(app)
    assert app.all("Update the summary")


def test_a_summary_that_fails_or_loses_its_chat_changes_nothing(scripted):
    app = scripted("ok", context=CONTEXT)
    chat_until_messages_leave(app)
    chat = app.state.chats.current
    pause = Pause()
    script_next(app, "", ["So", pause, " far."])
    app.click("Summarise them")
    app.see("wrote no summary")
    app.click("Summarise")
    app.click("Done")
    app.type("Message", "Hello?")
    app.see("The model is still writing")
    app.menu("Delete chat")
    pause.set()
    app.finish()
    assert (chat.summary, chat.draft, stored_chats()) == (None, "Hello?", [])


def test_only_stored_chats_ask_for_a_cache_on_disk(scripted, monkeypatch):
    app = scripted("ok")
    asked = []
    generate = app.model.generate
    monkeypatch.setattr(
        app.model, "generate", lambda request: asked.append(request.keeps_cache) or generate(request)
    )
    app.ask("a")
    app.menu("New temporary chat")
    app.ask("b")
    app.pick("More", "New chat from here")
    app.ask("c")
    assert asked == [True, False, False]


def test_settings_show_clear_and_switch_off_the_caches(scripted):
    app = scripted("ok")
    cache = chat_caches.folder_for("a chat", "a model")
    cache.mkdir(parents=True)
    (cache / "pages").write_bytes(bytes(3_000_000))
    app.menu("Settings…")
    app.see(" 3 MB of")
    app.click("Clear the caches")
    app.see(" 0 MB of")
    assert not cache.exists()
    app.click("Keep caches on disk")
    app.until(lambda: not chat_caches.is_on())
    app.click("Done")


def test_the_line_tells_a_summary_that_is_new_from_one_that_was_sent_or_gave_way(scripted):
    app = scripted("ok", context=CONTEXT)
    chat_until_messages_leave(app)
    app.state.summary.edit("It was about owls. " * 9)
    app.see("From the next reply on, the model gets a summary")
    app.menu("Retry the last reply")
    app.see("except a summary of its start")  # it took the room of more messages
    app.finish()
    chat = app.state.chats.current
    chat.summary = chat.summary.ending_at([before_cut(chat.messages)[-1].id])
    app.state.chats.record_kept(chat)
    app.see("The model sees a summary of what is above")

    app.find("Message").setPlainText("y " * 350)
    app.press("Message")
    app.finish()
    assert "owls" not in app.model.engine.last_prompt
    app.see("The summary did not fit")
    assert "Only in the summary" not in app.labels()


def test_mending_a_typo_keeps_the_summary(scripted):
    app = scripted("ok", context=CONTEXT)
    chat_until_messages_leave(app)
    app.state.summary.edit("My own summary.")
    app.state.edits.save(app.state.chats.current.messages[0], "Mended. " * 28, answer_again=False)
    app.see("The summary is kept as it was")
    app.ask("And now?")
    assert "My own summary." in app.model.engine.last_prompt

    app.state.edits.save(app.state.chats.current.messages[0], "Another start.", answer_again=True)
    app.see("The summary stays with the earlier version")
    app.finish()
