import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtGui import QTextDocument

from gui.rendering.document import MarkdownDocument
from gui.theme import LIGHT

PARTS = [
    "Some **bold** text",
    "# Title",
    "1. one",
    "2. two",
    "   - nested",
    "-",
    "> quoted",
    "```python",
    "```",
    "| a | b |\n|---|--:|\n| 1 | 2 |",
    "---",
    "\n",
    "\n\n",
    "\r\n\r\n",
]


def rendered(*versions):
    document = QTextDocument()
    markdown = MarkdownDocument(document, LIGHT)
    for version in versions:
        markdown.show(version)
    return document


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.sampled_from(PARTS), st.sampled_from(["\n", "\n\n"])).map("".join), max_size=10
    ).map("".join)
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
    assert document.toPlainText() == "3.\ta\n •\tb\n$ x *y*\n  z"
    assert 'href="https://b.example"' in document.toHtml()


def test_settled_blocks_are_not_drawn_again(qapp):
    document, changes = QTextDocument(), []
    document.documentLayout()
    markdown = MarkdownDocument(document, LIGHT)
    markdown.show("word\n\n" * 500)
    document.contentsChange.connect(lambda _position, _removed, added: changes.append(added))
    markdown.show("word\n\n" * 500 + "more")
    assert 0 < sum(changes) < 30
