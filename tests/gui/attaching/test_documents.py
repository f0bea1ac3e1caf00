import threading

import pytest
from PySide6.QtCore import Qt

from backend import documents
from backend.retrieval.embedding_models import ENGLISH, EmbeddingModel
from backend.retrieval.library import library
from backend.storage.blobs import digest_of
from gui.state.attaching.bundles import describe_files
from tests.support.documents import zipped
from tests.support.long_documents import catalogue
from tests.support.window import stored_chats

# With the stand-in hub, no embedding model is on disk.
pytestmark = pytest.mark.usefixtures("hub")


def cost_of(app, name):
    return app.find(name).parentWidget().cost


def test_it_is_plain_what_goes_whole_and_what_in_parts_and_a_click_shows_a_passage(scripted, tmp_path):
    fact = "The Marlow lamp has a <b>brass</b> foot."
    app = scripted("ok", context=8000)
    app.state.draft.add_file(catalogue(facts={23: fact}))
    (tmp_path / "note.txt").write_text("Be brief.")
    app.drop(tmp_path / "note.txt")
    app.see("only the matching parts of catalogue.pdf")
    app.until(lambda: cost_of(app, "note.txt").text().startswith("Whole"))
    assert cost_of(app, "catalogue.pdf").text().startswith("In parts")
    assert not any("Too long" in label for label in app.labels())

    app.ask("What foot has the Marlow lamp?")
    app = scripted("ok", context=8000)
    app.see("The model saw all of note.txt; only parts of catalogue.pdf.")
    app.see("only the matching parts of catalogue.pdf")
    [excerpts] = stored_chats()[0].messages[1].ending.excerpts
    passage = next(passage for passage in excerpts.passages if fact in passage.text)
    pages = (
        "p. 23"
        if passage.first_page == passage.last_page
        else f"pp. {passage.first_page}–{passage.last_page}"
    )
    app.press(f"catalogue.pdf, {pages}", Qt.Key.Key_Space)
    assert app.find("Passage").toPlainText() == passage.text
    app.click("Done")


def test_a_folder_is_one_chip_and_attaching_it_again_renews_it(scripted, tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    for number in range(30):
        (folder / f"{number:02}.txt").write_text(f"Note {number}")
    app = scripted("ok")
    app.choose_file("Attach a folder…", folder)
    app.find("Remove notes")
    (folder / "00.txt").write_text("Changed")
    app.drop(folder)
    app.until(lambda: app.state.chats.current.draft_attachments[0].text == "Changed")
    app.ask("Why?")
    assert len(stored_chats()[0].messages[0].attachments) == 30
    app.see("The model saw all of 30 files of notes.")
    app.click("notes")
    app.press("Files", Qt.Key.Key_Down)
    assert app.find("Text of the file").toPlainText() == "Note 1"
    app.click("Done")


def test_a_dropped_book_or_page_is_attached_and_not_taken_for_a_transcript(scripted, tmp_path):
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": '<package><item id="a" href="a.html"/><spine><itemref idref="a"/></spine></package>',
        "a.html": "<p>Owls hunt.</p>",
    }
    (tmp_path / "book.epub").write_bytes(zipped(members))
    (tmp_path / "page.html").write_text("<html><body><p>At night.</p></body></html>")
    app = scripted("ok")
    app.drop(tmp_path / "book.epub", tmp_path / "page.html")
    app.find("Remove page.html")
    book, page = app.state.chats.current.draft_attachments
    assert "Owls hunt." in book.text and "At night." in page.text


def test_a_slow_reading_can_be_cancelled(scripted, tmp_path, monkeypatch):
    def read_for_ever(_path, report, sees):
        report.cancel.wait(60)
        report("read")

    monkeypatch.setattr(documents, "read_path", read_for_ever)
    app = scripted("ok")
    app.state.draft.attach([tmp_path / "huge.pdf"])
    app.type("Message", "Sum it up")
    app.see("Reading huge.pdf…")
    app.click("Cancel")
    app.finish()
    assert (app.draft(), app.model.engine.prompts) == ("Sum it up", [])


def test_a_question_goes_during_indexing_which_can_be_cancelled_and_resumed(scripted, monkeypatch):
    calls = []
    may_end = threading.Event()

    def index(_documents, keep, report):
        calls.append((keep, report.cancel))
        while not may_end.wait(0.01):
            report("index", 1, 4)

    monkeypatch.setattr(library, "index", index)
    app = scripted("ok", context=8000)
    app.menu("New temporary chat")
    app.state.draft.add_file(catalogue())
    app.until(lambda: app.find("Indexing").value() == 250)
    app.ask("What does the Zephyr kettle cost?")
    assert "49 crowns" in app.model.engine.last_prompt
    app.click("Cancel indexing")
    assert [(keep, cancel.is_set()) for keep, cancel in calls] == [(False, True)]
    app.click("Resume indexing")
    app.find("Cancel indexing")
    may_end.set()
    app.until(lambda: not app.all("Cancel indexing"))
    assert len(calls) == 2 and not app.all("Resume indexing")


def test_the_embedding_model_is_offered_once_and_fetched_only_when_asked_for(scripted, hub, monkeypatch):
    monkeypatch.setattr(library, "uses_meaning", True)  # to have it put back
    fetched = []
    monkeypatch.setattr(EmbeddingModel, "download", lambda model, _report: fetched.append(model))
    app = scripted("ok", context=8000)
    app.state.draft.add_file(catalogue())
    app.find("Download (91 MB)")
    app.click("Dismiss")
    app = scripted("ok", context=8000)
    app.ask("What does the Zephyr kettle cost?")
    assert (app.all("Download (91 MB)"), fetched, hub.requests) == ([], [], [])

    app.menu("Settings…")
    app.click("Download (91 MB)")
    app.until(lambda: fetched == [ENGLISH])
    app.click("Search documents by meaning")
    app.click("Done")
    assert not library.uses_meaning
    library.uses_meaning = True
    scripted("ok")
    assert not library.uses_meaning


def test_a_deleted_chats_index_goes_and_a_temporary_chats_stays(scripted, monkeypatch):
    kept = []
    monkeypatch.setattr(library, "keep_only", kept.append)
    app = scripted("ok")
    app.menu("New temporary chat")
    app.state.draft.add_file(catalogue(2))
    app.menu("New chat")
    app.state.draft.add_file(catalogue(3))
    app.ask("Why?")
    app.menu("Delete chat")
    app.until(lambda: kept)
    assert kept[-1] == {digest_of(catalogue(2))}


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["a"], "a"),
        (["a", "f/b", "f/c"], "a and 2 files of f"),
        (["a", "f/b", "c"], "a, f/b and c"),
        (list("abcde"), "a, b and 3 more"),
        (["x" * 500 + ".txt"], "…" + "x" * 55 + ".txt"),
    ],
)
def test_many_files_are_named_in_a_few_words(names, words):
    assert describe_files(names) == words
