import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.stops.lists import read_stop_list
from backend.stops.notation import editable, from_editable, visible
from tests.support.errors import refused


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("content", ["[INST] \r\n\r\n\\nUser:\r\n終\r\n", '["[INST]", "\\nUser:", "終"]'])
def test_files_as_people_save_them(tmp_path, content, encoding):
    path = tmp_path / "stops"
    path.write_bytes(content.encode(encoding))
    assert [keyword.text for keyword in read_stop_list(path)] == ["[INST]", "\nUser:", "終"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no stop list"),
        (b'{"a": 1}', "no stop list"),
        (b'["a",', "not valid JSON"),
        (b"caf\xe9 x", "UTF-8"),
    ],
)
def test_other_files_are_refused(tmp_path, content, cause):
    (tmp_path / "stops").write_bytes(content)
    with refused(cause):
        read_stop_list(tmp_path / "stops")


def test_invisible_characters_are_drawn():
    assert visible(" a b\n\t ") == "␣a b↵⇥␣"


@given(st.text("\\nrt \n\r\t↵␣a"))
def test_any_keyword_survives_being_edited(text):
    assert from_editable(editable(text)) == text
