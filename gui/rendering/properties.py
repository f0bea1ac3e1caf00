"""What the renderer leaves in a document for its view. Importing this does not import the parser.

Qt's rich text has no rounded cards, quote bars or rules of the kind that the window shows. So the renderer
marks the blocks, and the view paints behind them.
"""

from PySide6.QtGui import QTextFormat

IS_CODE = QTextFormat.Property.UserProperty + 1  # on every block of a code card
CODE_LANGUAGE = QTextFormat.Property.UserProperty + 2  # on the empty block that heads a code card
QUOTE_BAR_AT = QTextFormat.Property.UserProperty + 3  # the bar's distance from the margin
IS_RULE = QTextFormat.Property.UserProperty + 4
FORMULA_SOURCE = QTextFormat.Property.UserProperty + 5  # on a picture: the LaTeX that copying it gives

CODE_PADDING = 12  # between the code and the edge of its card
CODE_HEADER = 34  # the height of the row with a card's language and copy button
