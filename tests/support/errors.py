import re
from contextlib import contextmanager

import pytest

from backend import CaesuraError


def assert_plain_sentence(text, pattern):
    """One line that names the cause, then gives a way out after a semicolon."""
    assert re.search(pattern, text), text
    assert re.fullmatch(r"[^\n]+; [^\n]+\.", text), text


@contextmanager
def refused(pattern):
    with pytest.raises(CaesuraError) as caught:
        yield
    assert_plain_sentence(str(caught.value), pattern)
