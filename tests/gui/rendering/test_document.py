import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtGui import QTextDocument

from gui.rendering.document import MarkdownDocument
from gui.theme import LIGHT
from tests.support.rendering import rendered, settle

PARTS = [
    "Some **bold** text",
    "# Title",
    "1. one",
    "2. two",
    "   - nested",
    "  - shallow",
    "-",
    "| " + "Temperature | " * 8 + "\n" + "|-" * 8 + "|",
    "> quoted",
    "```python",
    "```markdown",
    '{\n  "a": 1\n}',
    "```",
    "| a | b |\n|---|--:|\n| 1 | 2 |",
    "---",
    "x = 1\n" * 9,
    '"""doc',
    "| 3 | 4 |\n" * 7,
    "1. item\n" * 4,
    "\n",
    "\n\n",
    "\r\n\r\n",
]


@settings(max_examples=80, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from(["\n", "\n\n"])).map("".join), max_size=8).map(
        "".join
    )
)
def test_streaming_ends_in_the_same_document(qapp, text):
    assert rendered(*(text[:end] for end in range(len(text) + 1))).toHtml() == rendered(text).toHtml()


@pytest.mark.parametrize(
    "text",
    [
        "<waves> List<int>",
        "a < b && c &lt;",
        "2*3*4 and 2**3**4 in __init__",
        "<img src='file:///etc/passwd'>",
        "It costs $5, or $10 with tax; $5-$10; $HOME/$USER and US$ 4",
        "![x](file:///etc/passwd)",
        "[x](javascript:alert(1))",
    ],
)
def test_markup_is_shown_as_text(qapp, text):
    document = rendered(text)
    assert document.toPlainText() == text
    assert not any(
        style.isImageFormat() or style.toCharFormat().isAnchor() for style in document.allFormats()
    )


def test_lists_code_and_links(qapp):
    document = rendered("3. a\n   - [b](https://b.example)\n\n```console\n$ x *y*\n  z\n```")
    assert document.toPlainText() == "3.\ta\n •\tb\n\n$ x *y*\n  z"
    assert 'href="https://b.example"' in document.toHtml()


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "word\n\n"),
        ("```python\n", "x = 1\n"),
        ("|a|b|\n|-|-|\n", "|1|2|\n"),
        ("", "- item\n"),
        ("", "Some words. "),
    ],
)
def test_the_start_of_a_long_block_is_not_drawn_again(qapp, start, line):
    document, changes, text = QTextDocument(), [], start + line * (2000 if line.endswith(" ") else 500)
    document.documentLayout()
    markdown = MarkdownDocument(document, LIGHT)
    for end in range(0, len(text), 997):
        markdown.show(text[:end])
    markdown.show(text)
    settle(markdown, text)
    document.contentsChange.connect(lambda _position, _removed, added: changes.append(added))
    markdown.show(text + line)
    assert 0 < sum(changes) < document.characterCount() / 5
    assert document.toHtml() == rendered(text + line).toHtml()


def test_a_string_keeps_its_colour_across_pieces(qapp):
    document = rendered('```python\nx = """\n' + "text\n" * 20 + 'last"""\n```')
    assert document.find("last").charFormat().foreground().color().name() == LIGHT.code_string


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("So $x^2$, \\(a_b\\) and $ y_1 $.", "So @, @ and @."),
        ("$$\na\n- b\n$$\n\\[ \\frac12 \\]", "@\n@"),
        ("`$x$` and $\\frac{$", "$x$ and $\\frac{$"),
    ],
)
def test_formulas_become_pictures_unless_they_cannot(qtbot, text, shown):
    document = QTextDocument()
    markdown = MarkdownDocument(document, LIGHT)
    qtbot.waitUntil(lambda: markdown.show(text) >= 0 and not markdown.is_provisional, timeout=60_000)
    assert document.toPlainText().replace("\ufffc", "@") == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("| a | b |\n|-|-|\n| `x|y` | one<br>two | three |", "\na\nb\nx|y\none\ntwo | three\n"),
        ("这是**“重要”**的，**Note:**text, **a *b* `c`**", "这是“重要”的，Note:text, a b c"),
        ("See C:\\me\\*.txt or **D:\\_x**", "See C:\\me\\*.txt or D:\\_x"),
        ("- [x] done", " •\t☑ done"),
        ("The $n$th costs $\\$5$, $\\text{速度}$", "The @th costs @, $\\text{速度}$"),
    ],
)
def test_markdown_as_models_write_it(qapp, text, shown):
    assert rendered(text).toPlainText().replace("\ufffc", "@") == shown


def test_a_right_to_left_item_hangs_from_the_right(qapp):
    style = rendered("1. שלום").firstBlock().blockFormat()
    assert (style.leftMargin(), style.rightMargin()) == (0, -style.textIndent())


@pytest.mark.parametrize(
    ("text", "depths"),
    [
        ("1. a\n  - b\n    - c\n  - d\n2. e", [0, 1, 2, 1, 0]),
        ("9. a\n   - b\n10. c\n\n   - d\n11. e", [0, 1, 0, 1, 0]),
        ("1. a\n\n  more\n2. b", [0, 0, 0]),
        ("- a\n  1. b\n    - c\n - d", [0, 1, 2, 0]),
    ],
)
def test_a_list_nests_however_little_it_is_indented(qapp, text, depths):
    document = rendered(text)
    margins = [document.findBlockByNumber(n).blockFormat().leftMargin() for n in range(len(depths))]
    assert [sorted(set(margins)).index(margin) for margin in margins] == depths


@pytest.mark.parametrize("indent", [2, 3, 4])
def test_code_in_such_a_list_keeps_its_indentation_and_its_list(qapp, indent):
    code = "".join(f"{' ' * indent}{line}\n" for line in ("```", "- x", "  y", "```"))
    document = rendered(f"1. a\n  - b\n{code}  - c")
    assert "\n- x\n  y\n" in document.toPlainText()
    assert len({document.find(item).blockFormat().leftMargin() for item in "bc"}) == 1


@pytest.mark.parametrize("width", [350, 500, 680])
def test_no_table_breaks_a_word(qapp, width):
    names = ["Feature", "PostgreSQL", "MySQL", "SQLite", "MongoDB", "Cassandra"]
    cells = [
        "Transactions",
        "Repeatable read and much more besides",
        "是的，这个数据库支持事务",
        "Yes",
        "No",
        "No",
    ]
    document = rendered("\n".join(f"|{'|'.join(line)}|" for line in (names, "-" * 6, cells)), width=width)
    assert document.size().width() <= width
    assert {document.find(word).block().layout().lineCount() for word in [*names, "Transactions"]} == {1}


def test_a_table_too_wide_for_its_words_names_each_value(qapp):
    names = [f"Measurement{n}" for n in range(8)]
    lines = [names, "-" * 8, *([f"{row}:{n}" for n in range(8)] for row in range(7))]
    shown = rendered("\n".join(f"|{'|'.join(line)}|" for line in lines)).toPlainText().split()
    assert shown == [part for row in range(7) for n in range(8) for part in (names[n], f"{row}:{n}")]
