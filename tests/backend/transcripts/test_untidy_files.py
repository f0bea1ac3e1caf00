"""Files that were edited by hand or damaged lose as little as they can, and say what."""

import json
import zipfile
from copy import deepcopy

import pytest

from backend import Chat
from backend.importing import merge
from backend.transcripts import reading
from tests.support.documents import zipped
from tests.support.errors import refused

RECORDS = [{"title": f"Chat {n}", "messages": [{"role": "user", "content": f"Hi {n}"}]} for n in range(5)]


@pytest.mark.parametrize(
    "form", ["File (a):\n  {}\nUser:\n  Hi", "Title: {}\nUser:\n  Hi", "User (2024-01-0{}):\n  Hi"]
)
def test_chats_with_the_same_words_can_differ(read, form):
    first, again, other = (read(form.format(n))[0][0].id for n in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("document", "reply"),
    [
        ("## User\nHi\n## Assistant\n{}", "*waves*\n\n```sh\n# install it\nmake\n```"),
        ("User: Hi\nAssistant: {}", "Here:\nTitle: My post\nThe body"),
    ],
)
def test_typed_text_that_looks_like_a_title_or_a_note(read, document, reply):
    (chat,), notes = read(document.format(reply))
    assert ([message.text for message in chat.messages], notes) == (["Hi", reply], [])


def test_text_outside_a_turn_is_kept_or_counted(read):
    (chat,), notes = read("# Title\nA preface\n## User\n> Hi\n## File\n*a.txt*\n> words")
    assert (chat.messages[-1].attachments[0].text, notes) == ("words", ["Left out: 1 speakerless passage."])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("missing", ['"', "}"])
def test_a_record_that_is_not_closed_spares_the_rest(read, indent, missing):
    texts = [json.dumps(record, indent=indent) for record in RECORDS]
    texts[1] = "".join(texts[1].rsplit(missing, 1))
    chats, (note,) = read("[\n" + ",\n".join(texts) + "\n]")
    assert ([chat.title[-1] for chat in chats], note) == (list("0234"), "Skipped record 2: it is not closed.")


def test_a_stray_byte_past_the_start_costs_one_record_or_member(read, monkeypatch):
    monkeypatch.setattr(reading, "_SAMPLE_BYTES", 40)
    cause = "it is not in the encoding that the file starts in."
    lines = "\n".join(map(json.dumps, RECORDS)).encode()
    chats, notes = read(lines.replace(b"Hi 1", b"H\xe9"))
    assert (len(chats), notes) == (4, [f"Skipped line 2: {cause}"])
    chats, notes = read(zipped({"a.txt": b"User: " + b"Hi " * 20 + b"\xe9", "b.jsonl": lines}))
    assert (len(chats), notes) == (5, [f"Skipped a.txt: {cause}"])


@pytest.mark.parametrize("form", ["User: {}\n", '[{{"role": "user", "content": "{}"}}]'])
def test_a_legacy_encoding_is_read_and_named(read, form):
    question = "Какая сегодня погода, и пойдём ли мы после обеда гулять в парк?"
    (chat,), (note,) = read(form.format(question).encode("cp1251"))
    assert chat.messages[0].text == question
    assert note.startswith("file was read as Windows-1251")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("sample_bytes", range(120, 128))
def test_the_sample_of_a_large_file_may_end_anywhere(read, monkeypatch, encoding, sample_bytes):
    monkeypatch.setattr(reading, "_SAMPLE_BYTES", sample_bytes)
    question = "終🦊é and " * 30
    (chat,), notes = read(f"User: {question}.".encode(encoding))
    assert (chat.messages[0].text, notes) == (f"{question}.", [])


def test_a_download_that_broke_off_inside_a_character(read):
    record = json.dumps({"messages": [{"role": "user", "content": "終わり"}]}, ensure_ascii=False)
    (chat,), (note,) = read(f"[{record}, {record}".encode()[:-5])
    assert chat.messages[0].text == "終わり"
    assert "breaks off" in note


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_zip_is_refused(read, compression):
    data = bytearray(zipped({"a.json": json.dumps(RECORDS)}, compression))
    data[45] ^= 0xFF
    with refused("could not be"):
        read(bytes(data))


def test_a_reply_that_was_continued_elsewhere_carries_what_follows():
    ours = Chat()
    ours.add("user", "Question")
    ours.add("assistant", "Half")
    theirs = deepcopy(ours)
    theirs.messages[-1].text += " and the rest"
    theirs.add("user", "Next")
    merge(ours, theirs)
    assert [message.text for message in ours.messages] == ["Question", "Half and the rest", "Next"]
    assert merge(ours, theirs) == []
