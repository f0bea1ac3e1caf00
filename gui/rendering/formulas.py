"""LaTeX to pictures."""

import math
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from gui.rendering.latex import to_mathml

_LARGEST_SIDE = 4000


class Formula(NamedTuple):
    source: str
    is_display: bool
    pixels: float  # the size of the font
    x_height: float
    color: str
    pixel_ratio: float


def draw(formula: Formula) -> QImage:
    """One that cannot be drawn gives a null picture."""
    try:
        return _draw(formula)
    except Exception:  # a model's LaTeX can be wrong in any way
        return QImage()


def _draw(formula: Formula) -> QImage:
    import ziamath
    from PySide6.QtSvg import QSvgRenderer

    ziamath.config.svg2 = False  # Qt reads only the older kind
    mathml = to_mathml(formula.source, formula.is_display)
    mathml.set("mathcolor", formula.color)
    characters = set("".join(mathml.itertext()))
    drawing = ziamath.Math(mathml, size=formula.pixels)
    if not all(drawing.font.glyphindex(each) for each in characters if each.isprintable()):
        return QImage()  # a script that the maths font lacks
    svg = drawing.svg()
    renderer = QSvgRenderer(svg.encode())
    box = renderer.viewBoxF()
    ratio = formula.pixel_ratio
    # Qt can centre a picture on the middle of the letter x, so the picture is padded around that line.
    reach = max(-box.top() - formula.x_height / 2, box.bottom() + formula.x_height / 2)
    width = math.ceil(box.width())
    height = math.ceil(box.height() if formula.is_display else 2 * reach + 2)
    if not 0 < max(width, height) < _LARGEST_SIDE:
        return QImage()
    picture = QImage(round(width * ratio), round(height * ratio), QImage.Format.Format_ARGB32_Premultiplied)
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    top = 0 if formula.is_display else height / 2 + formula.x_height / 2 + box.top() - 1
    with QPainter(picture) as painter:
        renderer.render(painter, QRectF(0, top, box.width(), box.height()))
    return picture
