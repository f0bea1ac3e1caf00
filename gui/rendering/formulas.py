"""LaTeX to pictures, on a thread of its own: one formula takes as long as several frames."""

import math
import queue
import re
import threading
from functools import cache
from typing import NamedTuple

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter

_KEPT = 1000
_LARGEST_SIDE = 4000


class Formula(NamedTuple):
    source: str
    is_display: bool
    pixels: float  # the size of the font
    x_height: float
    color: str
    pixel_ratio: float


class Formulas(QObject):
    arrived = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._pictures: dict[Formula, QImage] = {}
        self._asked: set[Formula] = set()
        self._queue: queue.SimpleQueue[Formula] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="formulas", daemon=True).start()

    def picture(self, formula: Formula) -> QImage | None:
        """None until it is drawn. One that cannot be drawn gives a null picture."""
        if (picture := self._pictures.get(formula)) is None and formula not in self._asked:
            self._asked.add(formula)
            self._queue.put(formula)
        return picture

    def _serve(self) -> None:
        while formula := self._queue.get():
            try:
                picture = _draw(formula)
            except Exception:  # a model's LaTeX can be wrong in any way
                picture = QImage()
            if len(self._pictures) >= _KEPT:
                del self._pictures[next(iter(self._pictures))]
            self._pictures[formula] = picture
            self._asked.discard(formula)
            self.arrived.emit()


@cache
def formulas() -> Formulas:
    return Formulas()


def _draw(formula: Formula) -> QImage:
    import ziamath
    from PySide6.QtSvg import QSvgRenderer

    ziamath.config.svg2 = False  # Qt reads only the older kind
    source = re.sub(r"\\(begin|end)\{align(ed)?\}", r"\\\1{align*}", formula.source)
    svg = ziamath.Latex(source, size=formula.pixels, color=formula.color, inline=not formula.is_display).svg()
    renderer = QSvgRenderer(svg.encode())
    box, ratio = renderer.viewBoxF(), formula.pixel_ratio
    # Qt can centre a picture on the middle of the letter x, so the picture is padded around that line.
    reach = max(-box.top() - formula.x_height / 2, box.bottom() + formula.x_height / 2)
    width, height = math.ceil(box.width()), math.ceil(box.height() if formula.is_display else 2 * reach)
    if not 0 < max(width, height) < _LARGEST_SIDE:
        return QImage()
    picture = QImage(round(width * ratio), round(height * ratio), QImage.Format.Format_ARGB32_Premultiplied)
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    top = 0 if formula.is_display else height / 2 + formula.x_height / 2 + box.top()
    with QPainter(picture) as painter:
        renderer.render(painter, QRectF(0, top, box.width(), box.height()))
    return picture
