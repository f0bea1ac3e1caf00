import pytest
from pypdf import PageObject
from pypdf.generic import NameObject

from backend.documents import limits
from backend.documents.notes import page_list
from tests.support.documents import PICTURE, page_text, pdf_file, pdf_object
from tests.support.errors import refused

HELLO = page_text("Hello")


def test_pages_and_drawings_give_their_text(attach):
    attached = attach(pdf_file(HELLO, "", "/Stamp Do", forms={"Stamp": page_text("walrus")}))
    assert (attached.text.split(), attached.notes) == (["Hello", "walrus"], ())


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_only_a_password_to_open_it_is_in_the_way(attach, algorithm):
    def secured(password):
        return pdf_file(HELLO, change=lambda writer: writer.encrypt(password, "owner", algorithm=algorithm))

    assert attach(secured("")).text == "Hello"
    with refused("a is locked"):
        attach(secured("secret"))


@pytest.mark.parametrize(
    ("pages", "note"),
    [
        ([PICTURE, "/Scan Do"], "pages 2 and 3 are pictures that were not read"),
        (["BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"], "page 2 is a picture that was not read"),
        ([HELLO + PICTURE], "the pictures on page 2 were not read"),
        (["0 0 m 9 9 l S"], "no text could be read from page 2"),
        ([page_text("a\1b")], "some characters on page 2 could not be read"),
        (["BT (never closed Tj"], "damage kept all or part of page 2 from being read"),
    ],
)
def test_a_page_that_gives_less_than_it_shows_is_named(attach, pages, note):
    attached = attach(pdf_file(HELLO, *pages, forms={"Scan": PICTURE}), "a.pdf")
    (given,) = attached.notes
    assert attached.text.startswith("Hello")
    assert given.startswith(f"In a.pdf, {note}")


def test_a_scan_is_refused(attach):
    with refused("holds no text; a scan"):
        attach(pdf_file(PICTURE))


def test_a_long_list_of_pages_stays_short():
    assert page_list([1, 2, 3, 5, 6, 9]) == "pages 1 to 3, 5, 6 and 9"
    assert page_list(list(range(1, 100, 2))).endswith("13, 15 and 42 more")


def test_fields_comments_and_links_are_read(attach):
    size = {"FT": "/Btn", "T": "size", "V": "/Large"}
    widgets = [
        {"FT": "/Tx", "T": "f1", "TU": "Surname", "V": "Żak"},
        {"T": "town", "V": "Bergen", "Parent": {"T": "home", "FT": "/Tx"}},
        {"FT": "/Tx", "T": "unfilled"},
        {"Parent": size, "AS": "/Off"},
        {"Parent": size, "AS": "/Large"},
        {"FT": "/Btn", "T": "news", "V": "/Off"},
        {"FT": "/Btn", "T": "send", "Ff": 1 << 16},
        {"FT": "/Ch", "T": "days", "V": ["1", "Sun"], "Opt": [["1", "Mon"], "Sun"]},
        {"FT": "/Sig", "T": "tenant", "V": {"Name": "A. Żak"}},
    ]
    annotations = [
        *({"Subtype": "/Widget"} | widget for widget in widgets),
        {"Subtype": "/Text", "T": "Kim", "Contents": "Too dear"},
        {"Subtype": "/Popup", "Contents": "Too dear"},
        {"Subtype": "/FreeText", "RC": "<body><p>Tea &amp; cake</p></body>"},
        {"Subtype": "/Link", "A": {"URI": "https://example.org"}},
    ]
    attached = attach(pdf_file("", annotations=annotations))
    assert attached.notes == ()
    assert attached.text.splitlines() == [
        "[Form field Surname: Żak]",
        "[Form field home.town: Bergen]",
        "[Form field size: ticked (Large)]",
        "[Form field news: not ticked]",
        "[Form field days: Mon, Sun]",
        "[Form field tenant: signed A. Żak]",
        "[Comment by Kim: Too dear]",
        "[Comment: Tea & cake]",
        "[Link: https://example.org]",
    ]


def test_what_is_not_text_is_counted(attach):
    def add_file_and_form(writer):
        writer.add_attachment("data.csv", b"1,2")
        writer.root_object[NameObject("/AcroForm")] = pdf_object({"XFA": ["template"], "Fields": []})

    marks = [{"Subtype": "/Ink"}, {"Subtype": "/Highlight"}, {"Subtype": "/Sound"}]
    assert attach(pdf_file(HELLO, annotations=marks, change=add_file_and_form), "a.pdf").notes == (
        "a.pdf has 2 hand-made marks, 1 recording, 1 XFA form and 1 embedded file that were not read.",
    )


@pytest.mark.parametrize(
    ("pages", "forms"),
    [
        ([HELLO + " " * 100_000] * 11, {}),
        (["/Outer Do " * 100], {"Inner": HELLO, "Outer": "/Inner Do " * 100}),
    ],
    ids=["shared content", "nested drawings"],
)
def test_a_small_file_that_unpacks_too_far_is_refused_before_any_text_is_read(
    attach, monkeypatch, pages, forms
):
    extracted = []
    monkeypatch.setattr(limits, "MAX_UNPACKED_MEGABYTES", 1)
    monkeypatch.setattr(PageObject, "extract_text", lambda page: extracted.append(page))
    with refused("unpacks to over 1 MB"):
        attach(pdf_file(*pages, forms=forms))
    assert not extracted
