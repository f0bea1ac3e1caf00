import os
import threading

import pytest

from backend.documents import ScanError, folders, read_path
from backend.errors import CancelledError
from backend.progress import Reporter
from tests.support.documents import PICTURE, page_text, pdf_file, zipped
from tests.support.errors import refused


@pytest.fixture
def folder_with(tmp_path):
    def make(files):
        for name, content in files.items():
            path = tmp_path / "app" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "app"

    return make


def names(reading):
    return [attachment.name for attachment in reading.attachments]


def test_a_folder_gives_its_documents_and_says_what_it_left_out(folder_with):
    folder = folder_with(
        {
            "src/main.py": "print()",
            "src/.gitignore": "!keep.log\n/local.py",
            "src/keep.log": "kept",
            "src/local.py": "secret",
            ".gitignore": "\ufeff*.log\r\nbuild/\r\n!\r\n",
            ".env": "KEY=1",
            "build/out.txt": "x",
            "debug.log": "x",
            "node_modules/a/index.js": "x",
            "data.zip": zipped({"a": "b"}),
            "cut.pdf": "%PDF-1.7 cut",
            "manual.pdf": pdf_file(page_text("One")),
        }
    )
    reading = read_path(folder)
    assert names(reading) == ["app/manual.pdf", "app/src/keep.log", "app/src/main.py"]
    assert reading.notes[:-1] == (
        "Left out of app, as hidden: .env, .gitignore, src/.gitignore.",
        "Left out of app, by .gitignore: build, debug.log, src/local.py.",
        "Left out of app, as dependencies or generated: node_modules.",
        "Left out of app, as unreadable: cut.pdf.",
        "Left out of app, as not text: data.zip.",
    )
    assert reading.notes[-1].startswith("app/cut.pdf could not be read as a PDF")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs links and pipes")
def test_no_link_is_followed_and_no_pipe_is_read(folder_with, tmp_path):
    folder = folder_with({"a.txt": "a", "../private/b.txt": "b"})
    (folder / "file").symlink_to(tmp_path / "private/b.txt")
    (folder / "folder").symlink_to(tmp_path / "private")
    (folder / "loop").symlink_to(folder / "loop")
    os.mkfifo(folder / "pipe")
    reading = read_path(folder)
    assert names(reading) == ["app/a.txt"]
    assert reading.notes == (
        "Left out of app, as links: file, folder, loop.",
        "Left out of app, as not text: pipe.",
    )


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_FOLDER_FILES", 2, "2 files to read"),
        ("MAX_FOLDER_ENTRIES", 2, "2 files and folders"),
        ("MAX_TEXT_MEGABYTES", 0, "0 MB of text"),
    ],
)
def test_a_folder_past_a_limit_is_refused(folder_with, monkeypatch, limit, value, cause):
    monkeypatch.setattr(folders, limit, value)
    with refused(f"app has over {cause}"):
        read_path(folder_with({"a": "a", "b": "b", "c": "c"}))


def test_a_folder_with_nothing_to_read_says_why(folder_with):
    with refused("app has no file to read.*as hidden: .env"):
        read_path(folder_with({".env": "KEY=1"}))


@pytest.mark.parametrize("within", ["", "a.pdf"])
def test_reading_reports_progress_and_can_be_cancelled(folder_with, within):
    folder = folder_with({"a.pdf": pdf_file(*[page_text("x")] * 3), "b": "b", "c": "c"})
    cancel = threading.Event()
    with pytest.raises(CancelledError):
        read_path(
            folder / within, Reporter(lambda at: (at.done, at.total) == (1, 3) and cancel.set(), cancel)
        )


def test_each_page_of_a_pdf_has_its_start(folder_with):
    pages = [page_text("One"), "", page_text("Three"), ""]
    [document] = read_path(folder_with({"a.pdf": pdf_file(*pages)}) / "a.pdf").attachments
    assert (document.text, document.page_starts) == ("One\n\nThree", (0, 5, 5, 10))


def test_scanned_pages_go_to_a_model_that_sees(folder_with):
    folder = folder_with({"mixed.pdf": pdf_file(page_text("One"), PICTURE), "scan.pdf": pdf_file(PICTURE)})
    assert read_path(folder / "mixed.pdf").has_unread_scans
    with pytest.raises(ScanError):
        read_path(folder / "scan.pdf")

    mixed = read_path(folder / "mixed.pdf", sees=True)
    assert (names(mixed), [image.name for image in mixed.images]) == (["mixed.pdf"], ["mixed.pdf, page 2"])
    assert mixed.notes == ("In mixed.pdf, page 2 goes to the model as a picture.",)
    assert len(read_path(folder / "scan.pdf", sees=True).images) == 1
