"""Builds zips, Word documents and PDFs."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    PdfObject,
    TextStringObject,
)

_OFFICE = "http://schemas.openxmlformats.org"
_RELATIONSHIPS = f"{_OFFICE}/officeDocument/2006/relationships"
_NAMESPACES = {
    "w": f"{_OFFICE}/wordprocessingml/2006/main",
    "r": _RELATIONSHIPS,
    "m": f"{_OFFICE}/officeDocument/2006/math",
    "mc": f"{_OFFICE}/markup-compatibility/2006",
    "wp": f"{_OFFICE}/drawingml/2006/wordprocessingDrawing",
    "pic": f"{_OFFICE}/drawingml/2006/picture",
    "c": f"{_OFFICE}/drawingml/2006/chart",
    "v": "urn:schemas-microsoft-com:vml",
}


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def run(text, looks=""):
    return f"<w:r><w:rPr>{looks}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, properties=""):
    """`content` is markup, or plain text."""
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def word_members(body, **parts):
    """`parts` are by their kind, as `footnotes` or `header`. The link `site` leads to example.org."""
    declarations = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items())

    def xml(root, content):
        return f"<w:{root} {declarations}>{content}</w:{root}>"

    def link(name, kind, target, more=""):
        return f'<Relationship Id="{name}" Type="{_RELATIONSHIPS}/{kind}" Target="{target}" {more}/>'

    def listing(*links):
        return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(links)}</Relationships>'

    site = link("site", "hyperlink", "https://example.org", 'TargetMode="External"')
    return {
        "_rels/.rels": listing(link("main", "officeDocument", "word/document.xml")),
        "word/document.xml": xml("document", f"<w:body>{body}</w:body>"),
        "word/_rels/document.xml.rels": listing(site, *(link(kind, kind, f"{kind}.xml") for kind in parts)),
    } | {f"word/{kind}.xml": xml(kind, content) for kind, content in parts.items()}


def word_file(body, **parts):
    return zipped(word_members(body, **parts))


def page_text(text):
    return f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET "


PICTURE = "/Picture Do "


def pdf_file(*pages, annotations=(), forms=None, change=lambda writer: None):
    """A page is its content stream. `annotations` go on the first, and `forms` are drawings by name."""
    writer = PdfWriter()

    def stream(content, **entries):
        result = DecodedStreamObject()
        result.set_data(content.encode("latin-1"))
        result.update(pdf_object(entries))
        return writer._add_object(result.flate_encode())

    fonts = {"F1": {"Type": "/Font", "Subtype": "/Type1", "BaseFont": "/Helvetica"}}
    drawn = {"Picture": stream("\0", Subtype="/Image", Width=1, Height=1)}
    for name, content in (forms or {}).items():
        drawn[name] = stream(content, Subtype="/Form", Resources={"Font": fonts, "XObject": drawn})
    streams = {content: stream(content) for content in set(pages)}
    for content in pages:
        page = writer.add_blank_page(200, 200)
        page.update(
            pdf_object({"Resources": {"Font": fonts, "XObject": drawn}, "Contents": streams[content]})
        )
    writer.pages[0].update(pdf_object({"Annots": list(annotations)}))
    change(writer)
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


def pdf_object(value):
    if isinstance(value, PdfObject):
        return value
    if isinstance(value, dict):
        return DictionaryObject({NameObject(f"/{key}"): pdf_object(item) for key, item in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(pdf_object, value))
    if isinstance(value, int):
        return NumberObject(value)
    return NameObject(value) if value.startswith("/") else TextStringObject(value)
