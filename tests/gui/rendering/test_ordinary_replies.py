"""Everyday replies, which the rules for odd ones must leave alone."""

import pytest

from backend.markdown import to_html
from gui.rendering.long_lines import LONGEST_LINE, SOFT_MARK
from tests.support.rendering import page_text, rendered, streamed, text_of


def shown(text):
    document = rendered(text)
    assert streamed(text).toHtml() == document.toHtml()
    return text_of(document)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        (r"Save to **C:\Temp**.", r"Save to <b>C:\Temp</b>."),
        (r"**C:\Windows\System32**, then **run**", r"<b>C:\Windows\System32</b>, then <b>run</b>"),
        (r"**D:\Games**: big", r"<b>D:\Games</b>: big"),
        (r"(*D:\data*) or **C:\**/**E:\*.txt**!", r"(<i>D:\data</i>) or <b>C:\</b>/<b>E:\*.txt</b>!"),
        ("Well...*maybe*.", "Well...<i>maybe</i>."),
        ("...*sighs*", "...<i>sighs</i>"),
        ("Sure.*nods slowly*", "Sure.<i>nods slowly</i>"),
        ("Fine.*I nod.* Go!*waves*", "Fine.<i>I nod.</i> Go!<i>waves</i>"),
        ("*Hi*.*Bye*", "<i>Hi</i>.<i>Bye</i>"),
        ("*and*/*or*, **$5**/**$9**", "<i>and</i>/<i>or</i>, <b>$5</b>/<b>$9</b>"),
        ("*/usr/bin* and */me waves*", "<i>/usr/bin</i> and <i>/me waves</i>"),
        ("(see docs)**Note**", "(see docs)<b>Note</b>"),
        ("[1]*Note*", "[1]<i>Note</i>"),
        ("**,** and **;**, **(** and **)**", "<b>,</b> and <b>;</b>, <b>(</b> and <b>)</b>"),
        ("**A**1, **$**5, **GPT-**4", "<b>A</b>1, <b>$</b>5, <b>GPT-</b>4"),
        ('**"Q"**s', '<b>"Q"</b>s'),
        ("$$$ is **dear**", "$$$ is <b>dear</b>"),
        ("****Bold****", "<b><b>Bold</b></b>"),
        ("**Card ****1234, a****z**", "<b>Card ****1234, a****z</b>"),
        ('{"a": 1} is the **result**', '{"a": 1} is the <b>result</b>'),
        ('{"a": [1]}, *not* that', '{"a": [1]}, <i>not</i> that'),
        ('{"a": 1} → **valid**', '{"a": 1} → <b>valid</b>'),
    ],
)
def test_emphasis(qapp, text, html):
    short = to_html(text).replace("strong>", "b>").replace("em>", "i>").replace("&quot;", '"')
    assert short == f"<p>{html}</p>\n"
    assert shown(text) == page_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "x**2 + y**2, (a+b)**2+(c+d)**2 and (a+b)*rate*(c+d)",
        "f(**a), g(**b)",
        "(int *) p and (char*) q",
        "**/a.py, src/**/b.py",
        "*/build/* and ^.*name.*$",
        r"C:\src\**\*.py and C:\a\*.*",
        "****-****-1234 and ****5678",
    ],
)
def test_asterisks_that_are_text(qapp, text):
    assert shown(text) == page_text(text) == text


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        ("1 1 2", "1 2 3"),
        ("1 1 1 2 2 3 3 3", "1 2 3 4 5 6 7 8"),
        ("1 2 2 3", "1 2 2 3"),
        ("1990 1990 2020", "1990 1990 2020"),
    ],
)
def test_a_list_is_counted_through_or_left_as_written(qapp, written, numbers):
    text = "".join(f"{number}. a\n" for number in written.split())
    assert shown(text).split()[::2] == [f"{number}." for number in numbers.split()]


@pytest.mark.parametrize("last_line", ["- a\n", "Usage:"])
@pytest.mark.parametrize("after", ["That is the **README**.", "**Note:** save it.", "这是**说明**。"])
@pytest.mark.parametrize("more", ["", "\n\n```python\nx = 1\n```"])
def test_text_straight_after_a_markdown_fence_is_not_code(qapp, last_line, after, more):
    text = f"```markdown\n# Title\n{last_line}\n```\n{after}{more}"
    assert after.replace("**", "") in shown(text)
    assert to_html(after) in to_html(text)


@pytest.mark.parametrize("line", ["[Docs](https://a.example) say so", '"a" is the **key**'])
def test_prose_straight_after_json_is_not_json(qapp, line):
    json = r'{"a": [true, -1.5e3], "b": "*c*\\"}'
    assert shown(f"{json}\n{line}") == f"{json}\n{page_text(line)}"
    assert to_html(f"{json}\n{line}").endswith(to_html(line))


@pytest.mark.parametrize("unit", ["**bold** words, ", "`code`, ", "[a](https://a.example) "])
@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), ("# Title\n\n", "\n\nMore."), ("1. a\n2. ", "\n3. c"), ("> a\n> ", "\n> c")],
)
def test_a_line_within_the_limit_is_never_broken(qapp, unit, before, after):
    text = before + unit * ((LONGEST_LINE - 10) // len(unit)) + "end." + after
    document = rendered(text)
    assert SOFT_MARK not in document.toRawText()
    assert streamed(text, step=700).toHtml() == document.toHtml()


@pytest.mark.parametrize("blank_lines", [1, 2, 900])
@pytest.mark.parametrize("length", [300, 790, 2100])
def test_code_goes_on_after_a_dense_line_and_blank_ones(qapp, length, blank_lines):
    code = "a*" * length + "\n" * (blank_lines + 1) + "  next"
    assert text_of(rendered(f"```\n{code}\n```")) == f"\n{code}"
