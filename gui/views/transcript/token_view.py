"""A reply as its tokens, coloured by how likely each was."""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QMenu

from backend.generation.inspection import Candidate, Inspection
from backend.stops.notation import visible
from gui.rendering.long_lines import LONGEST_LINE, SOFT_MARK, with_soft_breaks
from gui.theme import theme
from gui.views.widgets import add_action, is_enter, literal
from gui.views.widgets.text_views import TextView

LEGEND = "Click a token for its alternatives. Yellow is under 60% likely, and red under 15%."
_TOKENS_A_FRAME = 500
_SHADES = ((0.15, "unlikely"), (0.6, "warning_soft"))


def _caption(candidate: Candidate) -> str:
    text = "end of turn" if candidate.ends_turn else visible(candidate.text)
    return f"{literal(text)}\t{candidate.probability:.1%}"


class TokenView(TextView):
    def __init__(self, inspection: Inspection, branch: Callable[[int, Candidate], None]) -> None:
        super().__init__("Tokens")
        self.inspection = inspection
        self._branch = branch
        self._starts: list[int] = []  # in the document, of each token that is drawn
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.draw()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    @property
    def is_drawn(self) -> bool:
        return len(self._starts) == len(self.inspection.tokens)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        position = self.document().documentLayout().hitTest(event.position(), Qt.HitTestAccuracy.ExactHit)
        if (
            event.button() == Qt.MouseButton.LeftButton
            and position >= 0
            and not self.textCursor().hasSelection()
        ):
            self._offer(position, event.globalPosition().toPoint())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event):
            self._offer(self.textCursor().position(), self.mapToGlobal(self.cursorRect().bottomLeft()))
        else:
            super().keyPressEvent(event)

    def _write_more(self) -> None:
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        enough = cursor.position() + LONGEST_LINE
        cursor.beginEditBlock()
        first = len(self._starts)
        for token in self.inspection.tokens[first : first + _TOKENS_A_FRAME]:
            if cursor.position() > enough:
                break
            style = QTextCharFormat()
            if shade := next((name for limit, name in _SHADES if token.chosen.probability < limit), None):
                style.setBackground(QColor(getattr(theme().colors, shade)))
            if cursor.positionInBlock() >= LONGEST_LINE:
                cursor.insertText(f"{SOFT_MARK}\u2029", QTextCharFormat())
            self._starts.append(cursor.position())
            cursor.insertText(with_soft_breaks(token.chosen.text.replace("\n", "↵\n")), style)
        cursor.endEditBlock()

    def _erase(self) -> None:
        self.document().clear()
        self._starts.clear()

    def _offer(self, position: int, where: QPoint) -> None:
        if not self._starts:
            return
        place = bisect_right(self._starts, position) - 1
        menu = QMenu(self.window())
        token = self.inspection.tokens[place]
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_action(menu, _caption(token.chosen)).setEnabled(False)
        menu.addSeparator()
        for candidate in token.alternatives:
            add_action(menu, _caption(candidate), partial(self._branch, place, candidate))
        menu.popup(where)
