import re
import zipfile
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import CaesuraError
from backend.documents import limits
from tests.support.documents import paragraph, run, word_file, word_members, zipped
from tests.support.errors import assert_plain_sentence, refused

PICTURE = '<w:drawing><wp:inline><wp:docPr descr="{}"/><pic:pic/></wp:inline></w:drawing>'
STYLES = """
<w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>
<w:style w:styleId="Part"><w:name w:val="Part"/><w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style>
<w:style w:styleId="Steps"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
<w:style w:styleId="RedSteps"><w:basedOn w:val="Steps"/></w:style>
"""
NUMBERING = """
<w:abstractNum w:abstractNumId="7">
  <w:lvl w:ilvl="0"><w:start w:val="3"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%1."/></w:lvl>
  <w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1.%2)"/></w:lvl>
  <w:lvl w:ilvl="2"><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl>
</w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num>
<w:num w:numId="2"><w:abstractNumId w:val="7"/>
  <w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>
"""


def styled(text, style):
    return paragraph(text, f'<w:pStyle w:val="{style}"/>')


def item(text, level, list_id=1):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>')


def cell(content, span=1):
    return f'<w:tc><w:tcPr><w:gridSpan w:val="{span}"/></w:tcPr>{content}</w:tc>'


def table(*rows):
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def text_box(content):
    """Word stores each twice."""
    box = f"<w:txbxContent>{content}</w:txbxContent>"
    choice = f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>"
    fallback = f"<mc:Fallback><w:pict><v:shape>{box}</v:shape></w:pict></mc:Fallback>"
    return f"<w:r><mc:AlternateContent>{choice}{fallback}</mc:AlternateContent></w:r>"


def maths(tag, **arguments):
    inside = "".join(f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>" for name, text in arguments.items())
    return f"<m:oMath><m:{tag}>{inside}</m:{tag}></m:oMath>"


def test_headings_and_lists_read_as_word_shows_them(attach):
    body = [
        styled("Rules", "Part"),
        styled("Scope", "berschrift2"),
        item("a", 0),
        item("b", 1),
        item("c", 1),
        item("d", 2),
        paragraph("Between"),
        styled("e", "RedSteps"),
        item("f", 1),
        item("g", 0, list_id=2),
        item("h", 0, list_id=2),
    ]
    attached = attach(word_file("".join(body), styles=STYLES, numbering=NUMBERING))
    assert attached.notes == ()
    assert attached.text.split("\n\n") == [
        *("# Rules", "## Scope", "III. a", "  III.a) b", "  III.b) c", "    - d"),
        *("Between", "IV. e", "  IV.a) f", "I. g", "II. h"),
    ]


def test_a_table_keeps_its_columns(attach):
    inner = table(cell(paragraph("x")) + cell(paragraph("y")))
    head = cell(paragraph("Wide"), span=2) + cell(paragraph("a|b"))
    row = cell(paragraph("one") + paragraph("two")) + cell("<w:p/>") + f"<w:sdt>{cell(inner)}</w:sdt>"
    assert attach(word_file(table(head, row))).text.splitlines() == [
        r"| Wide |  | a\|b |",
        "| --- | --- | --- |",
        "| one / two |  | x; y |",
    ]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<w:r><w:t>a</w:t><w:tab/><w:t>b</w:t><w:br/><w:noBreakHyphen/><w:softHyphen/></w:r>", "a\tb\n-"),
        (run("10") + run("3", '<w:vertAlign w:val="superscript"/>'), "10^(3)"),
        (
            run("o", "<w:strike/>") + run("ld", "<w:strike/>") + run("new", '<w:strike w:val="0"/>'),
            "~~old~~new",
        ),
        (
            f"<w:del><w:r><w:delText>May</w:delText></w:r></w:del><w:ins>{run('{June}')}</w:ins>",
            "[Deleted: May][Inserted: {June}]",
        ),
        (f'<w:hyperlink r:id="site">{run("here")}</w:hyperlink>', "[here](https://example.org)"),
        (f"<w:r><w:instrText>PAGE</w:instrText></w:r>{run('4')}", "4"),
        (f'<w:r><w:instrText> HYPERLINK "mailto:a@b" </w:instrText></w:r>{run("me")}', "<mailto:a@b> me"),
        ("<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>", "☒"),
        (text_box(paragraph("Aside")), "[Text box: Aside]"),
        (maths("f", num=1, den=2), r"$\frac{1}{2}$"),
        (maths("sSup", e="x", sup=2), "${x}^{2}$"),
        (maths("rad", deg=3, e="x"), r"$\sqrt[3]{x}$"),
        (maths("nary", sub=0, sup=1, e="x"), "$∫_{0}^{1} x$"),
        (maths("d", e="x"), "$(x)$"),
    ],
    ids=range(14),
)
def test_what_stands_in_a_paragraph(attach, content, text):
    attached = attach(word_file(paragraph(content)))
    assert (attached.text, attached.notes) == (text, ())


def test_margins_notes_and_comments(attach):
    references = '<w:footnoteReference w:id="1"/><w:endnoteReference w:id="1"/><w:commentReference w:id="0"/>'
    separator = '<w:footnote w:id="0"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>'
    document = word_file(
        paragraph(f"{run('Body')}<w:r>{references}</w:r>"),
        header=paragraph("Draft"),
        footer=paragraph("Acme"),
        footnotes=f'{separator}<w:footnote w:id="1">{paragraph("Below")}</w:footnote>',
        endnotes=f'<w:endnote w:id="1">{paragraph("Last")}</w:endnote>',
        comments=f'<w:comment w:id="0" w:author="Kim">{paragraph("Why?")}</w:comment>',
    )
    assert attach(document).text.split("\n\n") == [
        *("[Header: Draft]", "Body[^1][^end1][^comment0]", "[Footer: Acme]"),
        *("[^1]: Below", "[^end1]: Last", "[^comment0]: (Kim) Why?"),
    ]


def test_what_is_not_text_is_counted(attach):
    things = [
        PICTURE.format("A walrus"),
        "<w:pict><v:imagedata/></w:pict>",
        "<w:drawing><c:chart/></w:drawing>",
        "<w:object><v:imagedata/></w:object>",
        '<w:sym w:font="Wingdings" w:char="F04A"/>',
    ]
    attached = attach(word_file(paragraph(f"<w:r>{''.join(things)}</w:r>") + "<w:altChunk/>"), "a.docx")
    assert "[Picture] [Description: A walrus]" in attached.text
    assert attached.notes == (
        "a.docx has 2 pictures, 1 chart, 1 embedded object, 1 symbol and 1 embedded document "
        "that were not read.",
    )
    with refused("holds no text; a scan"):
        attach(word_file(paragraph(PICTURE.format(""))))


WRAPPERS = [
    lambda blocks: table(cell(blocks) + cell(paragraph("WORD"))),
    lambda blocks: paragraph(text_box(blocks)),
    lambda blocks: f"<w:sdt><w:sdtPr/><w:sdtContent>{blocks}</w:sdtContent></w:sdt>",
    lambda blocks: blocks + paragraph(f"<w:smartTag><w:ins>{run('WORD')}</w:ins></w:smartTag>"),
    lambda blocks: item("WORD", 1) + f"<w:ofALaterWord>{blocks}</w:ofALaterWord>",
]


@given(st.lists(st.sampled_from(WRAPPERS), max_size=6))
def test_each_word_comes_once_and_in_order_however_it_is_nested(attach, wrappers):
    body = paragraph("WORD")
    numbers = count()
    for wrap in [str, *wrappers]:
        body = re.sub("WORD", lambda _: f"word{next(numbers)}.", wrap(body))
    words = list(dict.fromkeys(re.findall(r"word\d+\.", body)))
    assert re.findall(r"word\d+\.", attach(word_file(body)).text) == words


@given(st.data())
def test_damage_anywhere_is_read_or_refused_plainly(attach, data):
    document = bytearray(word_file(item("a", 1), numbering=NUMBERING))
    document[data.draw(st.integers(4, len(document) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        assert attach(bytes(document)).text.endswith(" a")
    except CaesuraError as error:
        assert_plain_sentence(str(error), "could not be unpacked|unpacks to|is a zip")


def with_entities():
    members = word_members(paragraph("&a;"))
    members["word/document.xml"] = '<!DOCTYPE d [<!ENTITY a "aaaa">]>' + members["word/document.xml"]
    return zipped(members)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: word_file(" " * 5_000_001), "unpacks to over 5 MB"),
        (lambda: word_file(" " * 3_000_000, header=" " * 3_000_000), "unpacks to over 5 MB"),
        (lambda: word_file("<a/>" * 10_001), "over 10,000 elements"),
        (lambda: word_file(paragraph("x" * 2_000_001)), "over 2 MB of text"),
        (lambda: word_file("<a>" * 5000 + "</a>" * 5000), "could not be unpacked"),
        (lambda: zipped(word_members(paragraph("a")), zipfile.ZIP_BZIP2), "that its format does not allow"),
        (with_entities, "document type"),
    ],
    ids=range(7),
)
def test_a_small_file_cannot_grow_past_the_limits(attach, monkeypatch, make, cause):
    monkeypatch.setattr(limits, "MAX_UNPACKED_MEGABYTES", 5)
    monkeypatch.setattr(limits, "MAX_TEXT_MEGABYTES", 2)
    monkeypatch.setattr(limits, "MAX_ELEMENTS", 10_000)
    with refused(cause):
        attach(make())


@pytest.mark.parametrize("box", ["☐", "☒"])
def test_a_checklist_keeps_its_ticks(attach, box):
    numbering = NUMBERING.replace('w:val="o"', f'w:val="{box}"')
    assert attach(word_file(item("milk", 2), numbering=numbering)).text.strip() == f"- {box} milk"
