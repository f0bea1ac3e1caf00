"""What the renderer leaves in a document for its view. Importing this does not import the parser."""

from PySide6.QtGui import QTextFormat

IS_CODE = QTextFormat.Property.UserProperty + 1
CODE_LANGUAGE = QTextFormat.Property.UserProperty + 2  # on the empty block that heads a code card
QUOTE_BAR_AT = QTextFormat.Property.UserProperty + 3
IS_RULE = QTextFormat.Property.UserProperty + 4
FORMULA_SOURCE = QTextFormat.Property.UserProperty + 5
CODE_PADDING = 12
CODE_HEADER = 34
LINE_BREAK = "\u2028"
