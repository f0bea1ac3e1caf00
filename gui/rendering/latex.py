"""LaTeX to MathML that ziamath draws truly. It never complains: what it does not know, it draws wrongly."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_LENGTH = r"-?\s*[\d.]+\s*(?:pt|em|ex|mm|cm|in|mu|px)"
# Each pattern is put another way, or left out if it only concerns the layout of a page.
_REWRITES = (
    (rf"\\\\\*?\s*\[\s*{_LENGTH}\s*\]", r"\\\\"),
    (r"\\label\{[^{}]*\}|\\(?:nonumber|notag)\b", ""),
    (r"\\(?:begin|end)\{(?:equation|gather|gathered)\*?\}", ""),
    (r"\\(begin|end)\{align(?:ed)?\}", r"\\\1{align*}"),
    (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
    (r"\\tag\*\{([^{}]*)\}", r"\\qquad\\text{\1}"),
    (r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
    (r"(?<!\\)%", r"\\%"),  # models mean a percentage, not a comment
    (r"\\not\s*=", r"\\neq "),
    (r"\\bmod\b", r"\\;\\text{mod}\\;"),
    (r"\\mathbb\{1\}", "𝟙"),
    (r"\\binom\{", r"\\binom {"),  # past ziamath's own rewrite, which miscounts braces
)
_ENVIRONMENT = re.compile(r"\\begin\s*\{([^{}]*)\}")
_KNOWN_ENVIRONMENTS = {"align*", "array", "cases", "split", "smallmatrix"} | {
    f"{brackets}matrix" for brackets in ("", "p", "b", "B", "v", "V")
}
_DEFINITION = re.compile(r"\\(?:def|(?:re)?new(?:command|environment))\b")  # these can expand without end
_ESCAPED_SIGN = re.compile(r"\\([%_#$ ])")
_LEFT_OVER_LATEX = re.compile(r"\\.|\$.*\$")
_TEXT_ELEMENTS = {"mi", "mn", "mo", "mtext"}
# ziamath lays out what is in these more than once, so that its time is exponential in their nesting.
_LAID_OUT_AGAIN = {"mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "mover", "munder", "munderover"}
_MOST_WORK = 6000  # about a second


class UndrawableError(ValueError):
    """The formula is better shown as its source."""


def to_mathml(latex: str, is_display: bool) -> Element:
    from ziamath.tex import tex2mml
    from ziamath.zmath import denamespace

    for pattern, replacement in _REWRITES:
        latex = re.sub(pattern, replacement, latex)
    braces = re.sub(r"\\.", "", latex)
    if braces.count("{") != braces.count("}") or set(_ENVIRONMENT.findall(latex)) - _KNOWN_ENVIRONMENTS:
        raise UndrawableError
    if _DEFINITION.search(latex):
        raise UndrawableError
    root: Element = denamespace(ElementTree.fromstring(tex2mml(latex, inline=not is_display)))
    for element in list(root.iter()):
        if element.tag == "mtable":
            _draw_table_rules(element)
        elif element.tag in _TEXT_ELEMENTS and element.text:
            # An unknown command, or LaTeX within \text, comes through as the characters that spell it.
            if _LEFT_OVER_LATEX.search(_ESCAPED_SIGN.sub("", element.text.replace("\\\u00a0", ""))):
                raise UndrawableError
            element.text = _ESCAPED_SIGN.sub(r"\1", element.text.replace("\\\u00a0", " "))
    if _work(root) > _MOST_WORK:
        raise UndrawableError
    return root


def _draw_table_rules(table: Element) -> None:
    """ziamath draws none. The bar of an augmented matrix becomes a column of bars."""
    if set(table.get("rowlines", "").split()) - {"none"}:
        raise UndrawableError
    for column, rule in reversed(list(enumerate(table.get("columnlines", "").split(), 1))):
        for row in table if rule != "none" else ():
            bar = Element("mtd")
            ElementTree.SubElement(bar, "mtext").text = "|"
            row.insert(column, bar)


def _work(element: Element) -> int:
    """Roughly how many times ziamath will lay out a symbol."""
    has_brackets = any(child.get("stretchy") == "true" or child.get("fence") == "true" for child in element)
    times = 2 if has_brackets or element.tag in _LAID_OUT_AGAIN else 1
    return 1 + times * sum(map(_work, element))
