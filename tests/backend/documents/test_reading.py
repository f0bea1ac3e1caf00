"""Text files, and files that cannot be attached."""

import os
import random
from pathlib import Path

import pytest

from backend.documents import read_attachment
from tests.support.documents import zipped
from tests.support.errors import refused

OFFICE_CONTAINER = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(100)
NOISE = random.Random(0).randbytes(5000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it(attach, encoding, line_end):
    attached = attach(f"é{line_end}\tb\f{line_end}%PDF-1.7".encode(encoding), "a.txt")
    assert (attached.attachment.name, attached.text, attached.notes) == ("a.txt", "é\n\tb\f\n%PDF-1.7", ())


def test_a_spreadsheets_code_page_is_read_and_named(attach):
    table = "Stück;Maß;Preis\nSchüssel;groß;3,20 €\nMühle;klein;7,10 €\n"
    attached = attach(table.encode("cp1252"), "a.csv")
    (note,) = attached.notes
    assert attached.text == table
    assert note.startswith("a.csv was read as Windows-125")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\x1b[1;32mok\x1b(B\x1b[m\n\adone", "ok\ndone"),
        ("at 5%\b\b90%\n\bnext", "at 90%\nnext"),
        ("N\bNA\bAM\bME\bE _\bl_\bs", "NAME ls"),
        ("\x1b]0;title\a\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\x1b[2K", "link"),
        ("line\n" * 50 + "\0\0\0after the crash", "line\n" * 50 + "after the crash"),
        ("line\n" * 50 + "9=65\x0135=A", "line\n" * 50 + "9=65␁35=A"),
    ],
    ids=range(6),
)
def test_a_log_reads_as_the_terminal_showed_it(attach, written, shown):
    attached = attach(written.encode(), "a.log")
    assert attached.text == shown
    assert attached.notes == ("a.log was read without its terminal codes and control characters.",)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs a name for a pipe")
def test_a_pipe_is_read_whole():
    reading, writing = os.pipe()
    os.write(writing, b"from a pipe")
    os.close(writing)
    assert read_attachment(Path(f"/dev/fd/{reading}")).text == "from a pipe"
    os.close(reading)


REFUSALS = [
    ("a.bin", b"abc\0\0\0\x01", "is not text"),
    ("b.bin", NOISE, "is not text"),
    ("film.mp4", NOISE * 500, "is not text"),
    ("a.png", b"\x89PNG\r\n\x1a\n" + NOISE, "is a picture"),
    ("long.txt", b"x" * 16_000_001, "is over the limit of 16 MB"),
    ("blank.txt", b"\n", "holds no text"),
    ("empty.docx", b"", "holds no text"),
    ("cut.pdf", b"%PDF-1.7 cut", "could not be read as a PDF"),
    ("cut.docx", b"PK\x03\x04\xff\xfe\x01", "could not be unpacked"),
    ("a.zip", zipped({"a.txt": "x"}), "is a zip archive"),
    ("a.xlsm", zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "could not be read as a workbook"),
    ("a.xlsb", zipped({"[Content_Types].xml": "", "xl/workbook.bin": ""}), "is an Excel binary.*as .xlsx"),
    ("a.ppsx", zipped({"[Content_Types].xml": "", "ppt/presentation.xml": ""}), "is a PowerPoint.*as PDF"),
    ("a.ODT", zipped({"content.xml": ""}), "is an OpenDocument text"),
    ("cut.xls", OFFICE_CONTAINER, "could not be read as a workbook"),
    ("a.doc", OFFICE_CONTAINER, "is a Word 97-2003 document"),
    ("renamed.docx", OFFICE_CONTAINER + "WordDocument".encode("utf-16-le"), "is a Word 97-2003 document"),
    ("locked.docx", OFFICE_CONTAINER + "EncryptedPackage".encode("utf-16-le"), "is locked with a password"),
    ("b.doc", rb"{\rtf1\ansi Hi}", "is a Rich Text document"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSALS, ids=[name for name, *_ in REFUSALS])
def test_other_files_are_refused_for_what_they_are(attach, name, content, cause):
    with refused(f"^{name} {cause}"):
        attach(content, name)


def test_a_folder_is_refused(tmp_path):
    with refused("is a folder"):
        read_attachment(tmp_path)
