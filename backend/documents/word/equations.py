"""Word's equations as LaTeX. Their text alone would turn a half into "12"."""

import re
from collections.abc import Callable
from xml.etree.ElementTree import Element

from backend.documents.word.package import setting

# By element. <name> stands for the child of that name; `e` is the base.
_TEMPLATES = {
    "f": r"\frac{<num>}{<den>}",
    "sSup": "{<e>}^{<sup>}",
    "sSub": "{<e>}_{<sub>}",
    "sSubSup": "{<e>}_{<sub>}^{<sup>}",
    "sPre": "{}_{<sub>}^{<sup>}{<e>}",
    "limLow": "<e>_{<lim>}",
    "limUpp": "<e>^{<lim>}",
    "func": "<fName>{<e>}",
    "bar": r"\overline{<e>}",
}
_CIRCUMFLEX = "\u0302"
STRUCTURES = {*_TEMPLATES, "rad", "nary", "d", "acc", "m", "eqArr"}


def latex(structure: Element, text_in: Callable[[Element], str]) -> str:
    """For one of `STRUCTURES`. `text_in` reads what is inside one of its arguments."""

    def argument(name: str) -> str:
        return "".join(map(text_in, structure.findall(name)))

    def joined(parent: Element, separator: str) -> str:
        return separator.join(map(text_in, parent.findall("e")))

    match structure.tag:
        case "rad":
            degree = argument("deg")
            return (rf"\sqrt[{degree}]" if degree else r"\sqrt") + f"{{{argument('e')}}}"
        case "nary":
            limits = {"_": argument("sub"), "^": argument("sup")}
            written = "".join(f"{mark}{{{limit}}}" for mark, limit in limits.items() if limit)
            return f"{setting(structure, 'naryPr/chr', '∫')}{written} {argument('e')}"
        case "d":
            inside = joined(structure, setting(structure, "dPr/sepChr", "|")[:1])
            return setting(structure, "dPr/begChr", "(") + inside + setting(structure, "dPr/endChr", ")")
        case "acc":
            return argument("e") + setting(structure, "accPr/chr", _CIRCUMFLEX)
        case "m":
            rows = r" \\ ".join(joined(row, " & ") for row in structure.findall("mr"))
            return rf"\begin{{matrix}} {rows} \end{{matrix}}"
        case "eqArr":
            return joined(structure, r" \\ ")
        case "f" if setting(structure, "fPr/type") == "noBar":
            return rf"{{{argument('num')} \atop {argument('den')}}}"
    return re.sub(r"<(\w+)>", lambda place: argument(place[1]), _TEMPLATES[structure.tag])
