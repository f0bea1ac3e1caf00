"""The line under a reply says truly how much of each document the model saw."""

import io

import pypdf
import pytest

from backend import Finished, FinishReason, Message
from backend.chat.events import Excerpts, Passage
from backend.chat.parts import Attachment
from backend.documents import read_path
from gui.state.attaching.pages import describe_pages
from gui.state.attaching.sources import sources_of
from tests.support.documents import PICTURE, page_text, pdf_file
from tests.support.long_documents import catalogue
from tests.support.pictures import scanned_pdf
from tests.support.window import stored_chats

pytestmark = pytest.mark.usefixtures("hub")

NOTES = Attachment("notes.txt", "The walrus sleeps.\n" * 45)


def write_contract(folder, scans, has_text=True):
    writer = pypdf.PdfWriter()
    if has_text:
        writer.append(io.BytesIO(pdf_file(page_text("The terms follow."))))
    writer.append(io.BytesIO(scanned_pdf(*["red"] * scans)))
    writer.write(folder / "contract.pdf")
    return folder / "contract.pdf"


def line_after(*messages, **ending):
    earlier = [Message(role="user", parts=parts) for parts in messages]
    finished = Finished(reason=FinishReason.END_OF_TURN, prompt_tokens=9, **ending)
    return sources_of(finished, enumerate(earlier)).text


def say(app, text):
    app.find("Message").setPlainText(text)
    app.press("Message")
    app.finish()


def test_unread_pages_are_named_before_sending_and_after_a_restart(scripted, tmp_path):
    app = scripted("ok", context=8000)
    app.drop(write_contract(tmp_path, scans=10))
    cost = app.find("contract.pdf").parentWidget().cost
    app.until(lambda: cost.text().startswith("All but pages 2–11 · "))
    app.ask("What is in it?")
    scripted("ok").see("The model saw all but pages 2–11 of contract.pdf.")


@pytest.mark.parametrize(
    ("scans", "has_text", "share", "share_if_blind"),
    [
        (2, True, "all", "all but pages 2–3"),
        (9, True, "all but page 10", "all but pages 2–10"),
        (2, False, "all", "nothing"),
        (10, False, "all but pages 9–10", "nothing"),
    ],
)
def test_pages_that_went_as_pictures_count_as_seen(tmp_path, scans, has_text, share, share_if_blind):
    reading = read_path(write_contract(tmp_path, scans, has_text), sees=True)
    parts = (*reading.attachments, *reading.images)
    assert line_after(parts) == f"The model saw {share} of contract.pdf."
    assert line_after(parts, without_pictures=True) == f"The model saw {share_if_blind} of contract.pdf."


def test_a_blank_page_or_a_small_logo_leaves_a_page_read(tmp_path):
    stamped_scan = "q 999 0 0 999 0 0 cm " + PICTURE + "Q " + page_text("Scanned by an app")
    (tmp_path / "a.pdf").write_bytes(pdf_file(PICTURE + page_text("Title"), "", stamped_scan, PICTURE))
    assert read_path(tmp_path / "a.pdf").attachments[0].unread_pages == (3, 4)


def test_scattered_pages_are_only_counted():
    assert describe_pages([2, 3, 4, 9]) == "pages 2–4, 9"
    assert describe_pages(range(1, 99, 2)) == "49 pages"


def test_a_document_is_named_once_and_its_namesake_apart():
    other = Attachment("notes.txt", "The seal wakes.")
    excerpts = (Excerpts.of(other, (Passage(text="The seal"),)),)
    line = line_after((NOTES,), (other,), excerpts=excerpts)
    assert line == "The model saw all of notes.txt (1); only parts of notes.txt (2)."
    assert line_after((NOTES,), (NOTES,), dropped_messages=1) == "The model saw all of notes.txt."
    assert line_after((NOTES,), dropped_messages=1) == "The model saw nothing of notes.txt."
    quoted = Excerpts(document="notes.txt", passages=(Passage(text=NOTES.text),), is_whole=True)
    assert line_after((NOTES,), dropped_messages=1, excerpts=(quoted,)) == "The model saw all of notes.txt."


def test_a_whole_document_beside_a_long_namesake_is_called_whole(scripted):
    app = scripted("ok", context=8000)
    app.state.draft.add_file(Attachment("r.pdf", "The kettle costs 99."))
    app.state.draft.add_file(catalogue(name="r.pdf"))
    app.ask("What does the kettle cost?")
    app.see("The model saw all of r.pdf (1); only parts of r.pdf (2).")


def test_deleting_an_early_message_changes_nothing_of_what_is_said_of_the_others(scripted):
    app = scripted("ok", context=1500)
    for _ in range(3):
        say(app, "More talk. " * 22)
    app.state.draft.add_file(NOTES)
    say(app, "Who sleeps?")
    chat = app.state.chats.current
    dropped = chat.messages[-1].ending.dropped_messages
    app.state.edits.delete(chat.messages[0])
    app.until(lambda: app.labels().count("Out of context") == dropped - 1)
    app.see("The model saw all of notes.txt.")
    app.until(lambda: stored_chats()[0].messages[-1].ending.dropped_messages == dropped - 1)
    app.click("Undo")
    app.until(lambda: stored_chats()[0].messages[-1].ending.dropped_messages == dropped)


def test_a_document_that_was_deleted_during_a_reply_was_not_seen(scripted):
    app = scripted("ok", context=8000)
    app.state.draft.add_file(NOTES)
    app.ask("Who sleeps?")
    app.state.edits.delete(app.state.chats.current.messages[0])
    app.ask("And now?")
    app.click("Undo")
    app.see("The model saw all of notes.txt.")
    app.see("The model saw nothing of notes.txt.")


def test_a_long_text_is_not_judged_by_its_start(scripted):
    app = scripted("ok", context=8000)
    book = Attachment("book.txt", "目次。" * 10_000 + "The walrus sleeps.\n" * 20_000)
    app.state.draft.add_file(book)
    app.until(lambda: book in app.state.meter.file_tokens)
    assert app.state.meter.file_tokens[book] == pytest.approx(app.model.count_tokens(book.text), rel=0.05)
