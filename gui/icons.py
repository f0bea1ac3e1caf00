"""Material Design icons, from the font that QtAwesome ships.

Importing QtAwesome itself loads eleven other fonts and most of Qt, which doubles the time to launch.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPainter, QPixmap

_SIZES = (16, 18)  # in logical pixels


class _IconFont(NamedTuple):
    family: str
    code_points: dict[str, str]  # in hexadecimal, by the icon's name


@cache
def glyph_icon(name: str, color: str, disabled_color: str) -> QIcon:
    """Drawn in each size for each screen, so that Qt never has to scale it."""
    icon = QIcon()
    pixel_ratios = {screen.devicePixelRatio() for screen in QGuiApplication.screens()}
    for pixel_ratio in pixel_ratios:
        for size in _SIZES:
            icon.addPixmap(_draw(name, color, size, pixel_ratio), QIcon.Mode.Normal)
            icon.addPixmap(_draw(name, disabled_color, size, pixel_ratio), QIcon.Mode.Disabled)
    return icon


def _draw(name: str, color: str, size: int, pixel_ratio: float) -> QPixmap:
    icon_font = _icon_font()
    glyph = chr(int(icon_font.code_points[name], 16))
    pixels = round(size * pixel_ratio)

    font = QFont(icon_font.family)
    font.setPixelSize(pixels)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)

    picture = QPixmap(pixels, pixels)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setFont(font)
        painter.setPen(QColor(color))
        painter.drawText(picture.rect(), Qt.AlignmentFlag.AlignCenter, glyph)
    picture.setDevicePixelRatio(pixel_ratio)
    return picture


@cache
def _icon_font() -> _IconFont:
    package = find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).parent / "fonts"
    font_file = next(folder.glob("materialdesignicons6*.ttf"))
    names_file = next(folder.glob("materialdesignicons6*.json"))

    font_id = QFontDatabase.addApplicationFont(str(font_file))
    family = QFontDatabase.applicationFontFamilies(font_id)[0]
    return _IconFont(family, json.loads(names_file.read_bytes()))
