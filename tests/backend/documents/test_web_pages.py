import pytest

from tests.support.documents import zipped
from tests.support.errors import refused

SAVED = "<!-- saved from url=(0014)about:internet -->"
PAGE = """<html><head><title>Tea</title><style>p {}</style><script>run()</script></head><body>
<h1>Caf&eacute;</h1><p>See <a href="https://example.org">this</a> and <a href="#top">that</a>, 10<sup>3</sup>.
<img src="data:image/png;base64,AAAA" alt="A pot"></p><ul><li>a_b<li>two</ul>
<table><tr><td>Kind<td>Price<tr><td>Green<td>3</table><pre>x  = 1</pre></body></html>"""


def book(chapters, spine, **others):
    items = "".join(
        f'<item id="c{place}" href="{name.replace(" ", "%20")}"/>' for place, name in enumerate(chapters)
    )
    order = "".join(f'<itemref idref="c{place}"/>' for place in spine)
    contents = f"<package><title>Tales</title><manifest>{items}</manifest><spine>{order}</spine></package>"
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/contents.opf"/></container>',
        "book/contents.opf": contents,
    }
    members |= {f"book/{name}": html for name, html in chapters.items() if html}
    return zipped(members | {f"META-INF/{name}.xml": xml for name, xml in others.items()})


def test_a_saved_page_becomes_markdown_and_says_so(attach):
    attached = attach((SAVED + PAGE).encode(), "Tea.HTML")
    assert attached.text == (
        "[Title: Tea]\n\n# Café\n\nSee [this](https://example.org) and that, 10<sup>3</sup>.\n"
        "[Picture: A pot]\n\n"
        "- a_b\n- two\n\n| Kind | Price |\n| --- | --- |\n| Green | 3 |\n\n```\nx  = 1\n```"
    )
    assert attached.notes == (
        "Tea.HTML was read as the page's text; to ask about its markup, attach a copy that ends in .txt.",
        "Tea.HTML has 1 picture that was not read.",
    )


@pytest.mark.parametrize(
    ("name", "source"),
    [("index.html", PAGE), ("page.html.txt", PAGE * 100), ("app.html", f"<script>{'x();' * 6_000}</script>")],
    ids=["short", "as text", "only a script"],
)
def test_source_stays_source(attach, name, source):
    assert attach(source.encode(), name).text == source


def test_a_long_page_that_is_mostly_script_stays_source_unless_it_is_minified_or_saved(attach):
    page = "<h1>Game</h1><script>" + "function f(){return 1}\n" * 1_000 + "</script>"
    assert attach(page.encode(), "index.html").text == page
    assert attach(page.replace("\n", ";").encode(), "index.html").text == "# Game"
    assert attach((SAVED + page).encode(), "index.html").text == "# Game"
    assert "<p>" not in attach(b"<p>Some words here.</p>\n" * 1_000, "index.html").text


@pytest.mark.parametrize("start", ["<head><title>T</title>", "<head><title>T</title><body>", "<div>" * 2_000])
def test_a_long_page_is_read_however_untidy(attach, start):
    text = attach((start + "<p>Some words here." * 2_000).encode(), "a.htm").text
    assert (text.count("Some words here."), "<p>" in text) == (2_000, False)


def test_a_book_is_read_in_the_order_of_its_spine(attach):
    first = "<?xml version='1.0'?><html><head><title/></head><body><h1>Één</h1></body></html>"
    chapters = {"b.xhtml": "<p>Two</p>", "a 1.xhtml": first.encode("utf-16"), "lost.xhtml": ""}
    attached = attach(book(chapters, spine=[1, 0, 2]))
    assert attached.text == "[Title: Tales]\n\n# Één\n\nTwo"
    assert attached.notes == ("a has 1 missing chapter that was not read.",)


def test_only_a_book_whose_chapters_are_scrambled_is_refused(attach):
    def scrambling(path):
        return book({"a.xhtml": "<p>One</p>"}, [0], encryption=f'<e><CipherReference URI="{path}"/></e>')

    assert attach(scrambling("book/font.otf")).text.endswith("One")
    with refused("is copy-protected"):
        attach(scrambling("book/a.xhtml"))
