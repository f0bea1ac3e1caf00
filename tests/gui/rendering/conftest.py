import pytest


@pytest.fixture(autouse=True)
def empty_clipboard(qapp):
    """Qt crashes at exit if the clipboard still holds data that was made in Python."""
    yield
    qapp.clipboard().clear()
