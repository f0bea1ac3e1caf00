"""Files that were edited by hand or damaged lose as little as they can, and say what."""

import io
import json
import zipfile
from copy import deepcopy

import pytest

from backend import Chat
from backend.importing import merge
from tests.support.errors import refused

RECORDS = [{"title": f"Chat {n}", "messages": [{"role": "user", "content": f"Hi {n}"}]} for n in range(5)]


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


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


def test_a_stray_byte_costs_one_record_or_member(read):
    lines = "\n".join(map(json.dumps, RECORDS)).encode()
    chats, notes = read(lines.replace(b"Hi 1", b"H\xe9"))
    assert (len(chats), notes) == (4, ["Skipped line 2: it is not UTF-8 text."])
    chats, notes = read(zipped({"a.txt": b"User: H\xe9", "b.jsonl": lines}))
    assert (len(chats), notes) == (5, ["Skipped a.txt: it is not UTF-8 text."])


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
