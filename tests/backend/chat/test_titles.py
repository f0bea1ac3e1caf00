import pytest

from backend.chat.chat import title_from


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Hi! Can you plan my trip to Lisbon? It is in May.", "Can you plan my trip to Lisbon?"),
        ("# **Fix** this function for me\n```py\nx\n```", "Fix this function for me"),
        ("word " * 40, "word " * 10 + "word…"),
        ("Hi", "Hi"),
    ],
)
def test_titles(text, title):
    assert title_from(text) == title
