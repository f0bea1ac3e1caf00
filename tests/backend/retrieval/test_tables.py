import pytest

from backend.chat.parts import Attachment
from backend.documents import read_path
from backend.retrieval.library import Library
from backend.retrieval.question import Question
from tests.backend.documents.test_spreadsheets import text, workbook

HEADING = "Part,Stock,Weight g"


def rows(separator=",", special="Zephyr hinge"):
    """The full stops are where prose would be cut."""
    names = [special if row == 150 else f"Bolt no. {row}" for row in range(300)]
    return "".join(f"{name}{separator}{row}{separator}{row * 7}\n" for row, name in enumerate(names))


def passages(document, question="The Zephyr hinge?"):
    [excerpts] = Library().look_up([document], Question(question), 1_500, len)
    return [passage.text for passage in excerpts.passages]


@pytest.mark.parametrize(
    ("name", "above", "heading", "separator"),
    [
        ("stock.csv", "", HEADING, ","),
        ("STOCK.TSV", "", "Part\tStock\tWeight g", "\t"),
        ("stock.csv", "Stock in May;;\n\n", "Part;Stock;Weight g", ";"),
        ("stock.csv", "", 'Part,Stock,"Weight,\ng"', ","),
    ],
)
def test_a_passage_of_a_table_has_its_heading_and_whole_rows(name, above, heading, separator):
    [passage] = passages(Attachment(name, f"{above}{heading}\n{rows(separator)}"))
    assert passage.startswith(f"{heading}\n") and "Zephyr hinge" in passage
    assert set(passage.removeprefix(f"{heading}\n").splitlines()) < set(rows(separator).splitlines())


def test_a_passage_has_the_heading_of_its_own_sheet_and_only_once():
    first = f"## Sheet: Old\nName,Count,Price\n{rows(special='Nut')}"
    document = Attachment("stock.xlsx", f"{first}\n## Sheet: New\n{HEADING}\n{rows()}")
    assert passages(document)[0].startswith(f"## Sheet: New\n{HEADING}\nBolt")
    assert passages(document, "Price?")[0].count("Name,Count,Price") == 1


def test_a_workbook_is_known_for_one_and_prose_gets_no_heading(tmp_path):
    table = [HEADING, *rows().splitlines()]
    cells = [
        f"<row r='{row}'>{text(f'A{row}', line.split(',')[0])}</row>" for row, line in enumerate(table, 1)
    ]
    (tmp_path / "stock").write_bytes(workbook("".join(cells)))
    [document] = read_path(tmp_path / "stock").attachments
    assert passages(document)[0].splitlines()[:2] == [document.text.splitlines()[0], "Part"]
    assert HEADING not in passages(Attachment("stock.txt", "\n".join(table)))[0]
