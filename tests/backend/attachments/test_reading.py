import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from backend.attachments import read_attachment
from tests.support.errors import refused


def write_pdf(path, text, password=None):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, content = PdfWriter(), DecodedStreamObject()
    page = writer.add_blank_page(200, 200)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    content.set_data(f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_as_people_save_it(tmp_path, encoding):
    (tmp_path / "a").write_bytes("é\r\n\x1b[1m\tb".encode(encoding))
    assert read_attachment(tmp_path / "a").text == "é\n\x1b[1m\tb"


def test_a_pdf_gives_its_text(tmp_path):
    assert read_attachment(write_pdf(tmp_path / "paper", "Hello walrus")).text == "Hello walrus"
    with refused("scan.pdf holds no text"):
        read_attachment(write_pdf(tmp_path / "scan.pdf", ""))
    with refused("locked.pdf is locked"):
        read_attachment(write_pdf(tmp_path / "locked.pdf", "x", "secret"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04\xff\xfe\x01", "is not text"),
        (b"abc\0\0\0\x01", "is not text"),
        (b"%PDF-1.7 cut", "could not be read as a PDF"),
        pytest.param(b"x" * 2_000_001, "is over the limit of 2 MB", id="large"),
        (b"\n", "holds no text"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, content, cause):
    (tmp_path / "thing.bin").write_bytes(content)
    with refused(f"thing.bin {cause}"):
        read_attachment(tmp_path / "thing.bin")
