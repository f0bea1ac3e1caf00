import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from backend.files import decode, normalize_line_ends, read_decoded, write_text

# What a detector is apt to take for another encoding: symbols, joiners, escapes and declarations.
MISLEADING = [
    *("User:", "\n", "###", "<|im_end|>", "。", "！", "終", "🦊", "é", "ß", "→", "…", "│─┼", "Привет"),
    *(
        "NUL\0",
        "\u200d",
        "\ufe0f",
        "\ue200",
        "\x1b$B",
        "~{",
        "+/v8",
        '<meta charset="cp1251">',
        "# coding: latin-1",
    ),
]
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\ufeff")
TEXTS = st.text(CHARACTERS) | st.lists(st.sampled_from(MISLEADING)).map("".join)


@given(TEXTS, st.sampled_from([1, 300]))
@example("\n🦊→", 1)
@example("Café crème\0\n", 1)
@example("\u200d！", 300)
def test_what_we_write_reads_back_exactly(tmp_path_factory, text, repeats):
    path = tmp_path_factory.getbasetemp() / "ours.txt"
    write_text(path, text * repeats)
    assert read_decoded(path, max_megabytes=1).text == text * repeats
    assert read_decoded(path, max_megabytes=1).note == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize("text", ["User:\r\nEND\r\n", '{"stop": ["終", "→"]}\n' * 200], ids=["short", "long"])
def test_unicode_needs_no_note(encoding, text):
    decoded = decode(text.encode(encoding), "a.txt")
    assert (decoded.text, decoded.note) == (text, "")


@pytest.mark.parametrize(
    ("encoding", "name", "text"),
    [
        ("cp1252", "Windows-125", "Stück;Maß;Preis\r\nSchüssel;groß;3,20 €\r\nMühle;klein;7,10 €\r\n"),
        ("cp1251", "Windows-1251", "Сегодня хорошая погода, и после обеда мы пойдём гулять в парк."),
        ("cp932", "Shift JIS", "今日は天気がとても良いので、公園へ散歩に行きましょう。"),
        ("gbk", "GB 18030", "今天天气很好，我们一起去公园散步吧。"),
    ],
)
def test_a_legacy_encoding_is_read_and_named(encoding, name, text):
    decoded = decode(text.encode(encoding), "a.txt")
    assert decoded.text == text
    assert decoded.note.startswith(f"a.txt was read as {name}")


def test_the_detector_is_imported_only_when_a_file_is_read():
    imports = "import sys, backend, backend.documents; sys.exit('charset_normalizer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", imports]).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        "Estimado señor Muñoz: ¿cómo está?\n",
        "La città è così bella.\n",
        "Chère Madame, le problème est réglé.\n",
    ],
)
def test_western_european_text_keeps_its_letters(text):
    assert decode(text.encode("cp1252") * 30, "a.txt").text == text * 30


def test_each_kind_of_line_end_becomes_one_line_feed():
    assert normalize_line_ends("a\r\nb\rc\nd\r\r\ne\n\r") == "a\nb\nc\nd\n\ne\n\n"
