import json
from contextlib import closing

import pytest

from backend.retrieval.embedding_models import EmbeddingModel
from backend.storage.store import Store
from tests.support.documents import PICTURE, page_text, paragraph, pdf_file, word_file
from tests.support.errors import assert_plain_sentence
from tests.support.pictures import RED_PNG, phone_photo, pixels_of, scanned_pdf
from tests.support.scripted import ScriptedModel
from tests.support.servers import scripted_server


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


def test_a_photo_and_a_scan_go_to_a_model_that_sees(cli, tmp_path):
    (tmp_path / "photo").write_bytes(phone_photo())
    (tmp_path / "scan.pdf").write_bytes(scanned_pdf("red", "blue"))
    files = "--attach", tmp_path / "photo", "--attach", tmp_path / "scan.pdf"
    with scripted_server() as server:
        server.scripts.append(["Three."])
        status, out, err = cli("chat", "--model", server.name, *files, stdin=b"How many?\n")
    assert (status, out) == (0, "Three.\n")
    assert "pages 1 and 2 go to the model as pictures" in err
    assert [part["type"] for part in server.bodies[0]["messages"][0]["content"]] == [
        *["image_url"] * 3,
        "text",
    ]
    with closing(Store.open_default()) as store:
        images = store.load(store.summaries()[0].id).messages[0].images
    assert [image.name for image in images] == ["photo", "scan.pdf, page 1", "scan.pdf, page 2"]
    assert pixels_of(images[0]).size == (40, 60)


@pytest.mark.parametrize(
    ("data", "cause"), [(RED_PNG, "cannot see"), (scanned_pdf("red"), "is a scan")], ids=["picture", "scan"]
)
def test_a_model_that_does_not_see_says_so_and_names_one_that_does(cli, tmp_path, data, cause):
    (tmp_path / "file").write_bytes(data)
    status, out, err = cli("ask", "Hi", "--attach", tmp_path / "file", model=ScriptedModel("Yes"))
    assert (status, out) == (1, "")
    assert cause in err and "--model HuggingFaceTB/SmolVLM" in err


def test_a_folder_gives_its_files(cli, tmp_path):
    (tmp_path / "notes" / "old").mkdir(parents=True)
    (tmp_path / "notes" / "old" / "cat.txt").write_text("Biscuit")
    model = ScriptedModel("Yes")
    assert cli("ask", "Who?", "--attach", tmp_path / "notes", model=model)[0] == 0
    assert "notes/old/cat.txt" in model.engine.last_prompt


@pytest.mark.parametrize("agrees", [False, True])
def test_a_long_document_gives_passages_and_a_download_needs_consent(cli, tmp_path, monkeypatch, agrees):
    downloads = []
    monkeypatch.setattr(EmbeddingModel, "folder", None)
    monkeypatch.setattr(EmbeddingModel, "download", lambda model, _: downloads.append(model.label))
    pages = [f"Page {number} is about the weather. " * 12 for number in range(1, 41)]
    pages[22] = "The walrus is called Biscuit. " * 12
    (tmp_path / "zoo.pdf").write_bytes(pdf_file(*map(page_text, pages)))

    options = "--attach", tmp_path / "zoo.pdf", "--json", *["--download-embedder"] * agrees
    status, out, err = cli(
        "ask", "What is the walrus called?", *options, model=ScriptedModel("B", context=6000)
    )
    [excerpts] = json.loads(out)["excerpts"]
    found = next(passage for passage in excerpts["passages"] if "Biscuit" in passage["text"])
    assert (status, excerpts["document"]) == (0, "zoo.pdf")
    assert found["first_page"] <= 23 <= found["last_page"]
    assert "The model was given only" in err and "of zoo.pdf, from page" in err
    assert downloads == ["all-MiniLM-L6-v2"] * agrees
    assert ("add --download-embedder" in err) != agrees
