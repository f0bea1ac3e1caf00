"""LaTeX to pictures."""

import math
import re
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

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

    if re.search(r"[\u0530-\u1dff\u2e80-\uffff]", formula.source):  # scripts that the maths font lacks
        return QImage()
    ziamath.config.svg2 = False  # Qt reads only the older kind
    source = re.sub(r"\\(begin|end)\{(equation|gather)\*?\}", "", formula.source)
    source = re.sub(r"\\(begin|end)\{align(ed)?\}", r"\\\1{align*}", source)
    svg = ziamath.Latex(source, size=formula.pixels, color=formula.color, inline=not formula.is_display).svg()
    renderer = QSvgRenderer(svg.encode())
    box, ratio = renderer.viewBoxF(), formula.pixel_ratio
    # Qt can centre a picture on the middle of the letter x, so the picture is padded around that line.
    reach = max(-box.top() - formula.x_height / 2, box.bottom() + formula.x_height / 2)
    width, height = math.ceil(box.width()), math.ceil(box.height() if formula.is_display else 2 * reach + 2)
    if not 0 < max(width, height) < _LARGEST_SIDE:
        return QImage()
    picture = QImage(round(width * ratio), round(height * ratio), QImage.Format.Format_ARGB32_Premultiplied)
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    top = 0 if formula.is_display else height / 2 + formula.x_height / 2 + box.top() - 1
    with QPainter(picture) as painter:
        renderer.render(painter, QRectF(0, top, box.width(), box.height()))
    return picture
