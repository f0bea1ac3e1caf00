from contextlib import closing

import pytest

from backend.storage.store import Store
from tests.support.documents import PICTURE, page_text, paragraph, pdf_file, word_file
from tests.support.errors import assert_plain_sentence
from tests.support.scripted import ScriptedModel


@pytest.fixture
def letter(tmp_path):
    path = tmp_path / "letter.docx"
    path.write_bytes(word_file(paragraph("The name of my cat is Biscuit.")))
    return path


def test_a_real_model_answers_from_the_file(cli, smol, letter):
    options = "--attach", letter, "--temperature", 0, "--max-tokens", 30
    status, out, _ = cli("ask", "What is the name of my cat?", *options, model=smol)
    assert status == 0
    assert "Biscuit" in out


def test_files_go_in_order_and_notes_to_standard_error(cli, letter, tmp_path):
    (tmp_path / "lease.pdf").write_bytes(pdf_file(page_text("Rent"), PICTURE))
    model = ScriptedModel("Yes")
    status, out, err = cli("ask", "", "--attach", tmp_path / "lease.pdf", "--attach", letter, model=model)
    assert (status, out) == (0, "Yes\n")
    assert_plain_sentence(err.strip(), "lease.pdf, page 2 is a picture")
    assert model.engine.last_prompt.index("Rent") < model.engine.last_prompt.index("Biscuit")


def test_chat_saves_the_file_with_its_first_message(cli, letter):
    assert cli("chat", "--attach", letter, model=ScriptedModel("One", "Two"), stdin=b"a\nb\n")[0] == 0
    with closing(Store.open_default()) as store:
        first, *later = store.load(store.summaries()[0].id).messages
    assert [(file.name, file.text) for file in first.attachments] == [
        ("letter.docx", "The name of my cat is Biscuit.")
    ]
    assert [message.attachments for message in later] == [(), (), ()]


def test_chat_says_so_if_the_file_was_never_sent(cli, letter):
    assert "were not sent" in cli("chat", "--attach", letter, model=ScriptedModel("One"))[2]


@pytest.mark.parametrize("command", [["ask", "Hi"], ["chat"]])
def test_a_bad_file_is_refused_before_the_model_is_looked_for(cli, command, tmp_path):
    status, out, err = cli(*command, "--model", "no such thing", "--attach", tmp_path / "absent.txt")
    assert (status, out) == (1, "")
    assert_plain_sentence(err.strip(), "absent.txt could not be read")


def test_history_and_stop_files_have_their_notes_shown(cli, tmp_path):
    (tmp_path / "chat.json").write_text('[{"role": "user", "content": ["Look", {"type": "image_url"}]}]')
    (tmp_path / "stops.txt").write_bytes("Пользователь говорит\nКонец этого ответа\n".encode("cp1251"))
    options = "--history", tmp_path / "chat.json", "--stop-file", tmp_path / "stops.txt"
    err = cli("ask", "Hi", *options, model=ScriptedModel("Yes"))[2]
    assert "Left out: 1 image." in err
    assert "stops.txt was read as Windows-1251" in err
