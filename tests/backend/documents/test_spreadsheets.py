import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import CaesuraError
from tests.support.documents import zipped
from tests.support.errors import refused

_OFFICE = "http://schemas.openxmlformats.org"


def workbook(*sheets, others=None):
    """A sheet is its rows' markup. The second is hidden, and style 1 is a date."""
    numbers = range(1, len(sheets) + 1)
    states = {2: 'state="hidden"'}
    listed = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="r{n}" {states.get(n, "")}/>' for n in numbers)
    kind = f"{_OFFICE}/officeDocument/2006/relationships"
    links = "".join(f'<Relationship Id="r{n}" Type="{kind}/worksheet" Target="s{n}.xml"/>' for n in numbers)
    main = f'<Relationship Id="main" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    members = {
        "_rels/.rels": f"<Relationships>{main}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    }
    for number, rows in enumerate(sheets, 1):
        members[f"xl/s{number}.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    return zipped(members | (others or {}))


def text(place, content):
    return f'<c r="{place}" t="inlineStr"><is><t>{content}</t></is></c>'


def open_spreadsheet(rows):
    table = f'<table:table table:name="Blatt">{rows}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content>{table}</office:document-content>",
        }
    )


def open_row(rows=1, columns=1, value='office:value-type="float" office:value="7"'):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" {value}/>'
    return f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'


PRICES = (
    f'<row r="1">{text("A1", "Tea, green")}<c r="C1"><v>3</v></c></row>'
    '<row r="4"><c r="A4" s="1"><v>45351</v></c><c r="B4"><f>1/0</f><v>0.30000000000000004</v></c>'
    '<c r="C4" t="b"><v>1</v></c></row>'
)


def test_a_workbook_gives_its_saved_values_as_csv(attach):
    attached = attach(workbook(PRICES, f"<row>{text('A1', '007')}</row>", ""))
    assert (
        attached.text == '## Sheet: S1\n"Tea, green",,3\n2024-02-29,0.3,TRUE\n\n## Sheet: S2 (hidden)\n007\n'
    )
    assert attached.notes == ()


def test_what_is_not_read_is_named(attach):
    rows = '<row r="5"><c r="A5"><f>B4*2</f><v></v></c><c r="B5" t="e"><v>#DIV/0!</v></c></row>'
    others = {"xl/media/image1.png": "", "xl/charts/chart1.xml": ""}
    assert attach(workbook(PRICES + rows, others=others)).notes == (
        "a has 1 uncalculated formula, 1 error value, 1 picture and 1 chart that were not read.",
    )


def test_an_open_document_spreadsheet_is_read_without_its_empty_rows(attach):
    rows = open_row(2, 2) + open_row(1_048_000, 16_000, value="")
    assert attach(open_spreadsheet(rows)).text == "## Sheet: Blatt\n7,7\n7,7\n"


@pytest.mark.parametrize(
    "content",
    [
        workbook(f'{PRICES}<row r="1048576">{text("XFD1048576", "far")}</row>'),
        workbook(f'{PRICES}<row r="1048576">{"<c><v>1</v></c>" * 100}</row>'),
        open_spreadsheet(open_row(1_000_000, 90)),
    ],
    ids=["far corner", "cells without places", "repeats"],
)
def test_a_small_file_cannot_take_all_memory(attach, content):
    with refused("spans over 20,000,000 cells"):
        attach(content)


@given(st.data())
def test_damaged_markup_is_read_or_refused_plainly(attach, data):
    place = data.draw(st.integers(0, len(PRICES) - 1))
    rows = (
        PRICES[:place] + data.draw(st.sampled_from(["", "<", "0", "-", '"', "9" * 12])) + PRICES[place + 1 :]
    )
    try:
        assert attach(workbook(rows)).text.startswith("## Sheet: S1\n")
    except CaesuraError as error:
        assert str(error).startswith(("a could not be read as a workbook", "a spans over", "a holds no text"))
