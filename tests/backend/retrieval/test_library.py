import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from backend import Chat
from backend.catalog.installed import models_on_disk
from backend.chat.parts import Attachment
from backend.errors import CancelledError
from backend.progress import Reporter
from backend.retrieval import embedding_models, vector_files
from backend.retrieval.embedder import Embedder
from backend.retrieval.embedding_models import ENGLISH, EmbeddingModel
from backend.retrieval.library import Library
from backend.retrieval.question import Question
from backend.storage.blobs import digest_of
from tests.support.errors import refused
from tests.support.long_documents import catalogue, pages_in
from tests.support.scripted import ScriptedModel

_TOPICS = [
    "Guests may leave their automobiles in the garage beneath the building. ",
    "Breakfast is served from seven, with eggs, porridge and coffee. ",
    "Dogs and cats are welcome for a small nightly fee. ",
    "The swimming pool opens at noon and is heated in winter. ",
]
HOTEL = Attachment("hotel.txt", "\n\n".join((topic * 10)[:270] for topic in _TOPICS))
IN_OTHER_WORDS = Question("Can I bring my puppy?")


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAESURA_HOME", str(tmp_path_factory.mktemp("home")))
        ENGLISH.download(Reporter())
        return ENGLISH.folder, Embedder(ENGLISH.folder)


@pytest.fixture
def embedded(embedder, monkeypatch):
    """The real model is on disk. This lists the texts that it is given."""
    folder, real = embedder
    texts = []

    class Watched:
        def embed(self, text):
            texts.append(text)
            return real.embed(text)

    monkeypatch.setattr(EmbeddingModel, "folder", folder)
    monkeypatch.setattr("backend.retrieval.embedder.Embedder", lambda _: Watched())
    return texts


def best(library):
    return library.look_up([HOTEL], IN_OTHER_WORDS, 350, len)[0].passages[0].text


def files():
    return sorted(vector_files.indexes_folder().glob("*"))


def test_meaning_finds_what_words_cannot_and_is_kept_over_a_restart(embedded):
    library = Library()
    assert "Dogs" not in best(library)
    library.index([HOTEL], keep=True)
    assert "Dogs" in best(library)
    embedded.clear()
    assert "Dogs" in best(Library())
    assert embedded == [IN_OTHER_WORDS.text]


def test_nothing_is_written_for_a_temporary_chat(embedded, home):
    library = Library()
    library.index([HOTEL], keep=False)
    assert "Dogs" in best(library)
    assert not home.exists()


def test_a_cancel_keeps_what_was_done_and_words_serve_meanwhile(embedded):
    cancel = threading.Event()
    with pytest.raises(CancelledError):
        Library().index([HOTEL], keep=True, report=Reporter(lambda at: at.done and cancel.set(), cancel))
    assert len(embedded) == 2

    library = Library()
    assert "pool" in library.look_up([HOTEL], Question("The pool?"), 350, len)[0].passages[0].text
    progress = []
    library.index([HOTEL], keep=True, report=Reporter(progress.append))
    assert len(embedded) == 4
    assert [(each.done, each.total) for each in progress] == [(0, 0), (2, 4), (3, 4), (4, 4)]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-768], lambda data: data[::-1]])
def test_a_damaged_index_is_made_again(embedded, damage):
    Library().index([HOTEL], keep=True)
    [path] = files()
    intact = path.read_bytes()
    path.write_bytes(damage(intact))
    Library().index([HOTEL], keep=True)
    assert (len(embedded), len(path.read_bytes())) == (8, len(intact))
    assert "Dogs" in best(Library())


def test_an_index_goes_with_the_last_chat_that_has_its_document(embedded):
    library = Library()
    other = Attachment("other.txt", "Hello.")
    library.index([HOTEL, other], keep=True)
    library.keep_only({digest_of(other)})
    assert [path.name.partition(".")[0] for path in files()] == [digest_of(other)]
    assert "Dogs" not in best(library)


def test_a_document_that_is_deleted_while_it_is_indexed_leaves_no_file(embedded):
    library = Library()
    library.index([HOTEL], keep=True, report=Reporter(lambda at: at.done == 2 and library.keep_only(())))
    assert files() == []


def test_the_oldest_index_goes_at_the_size_limit(embedded, monkeypatch):
    monkeypatch.setattr(vector_files, "MOST_MEGABYTES", 0.0035)
    other = Attachment("other.txt", "Hello.")
    Library().index([HOTEL], keep=True)
    Library().index([other], keep=True)
    assert [path.name.partition(".")[0] for path in files()] == [digest_of(other)]


def test_embedding_waits_for_a_reply(embedded):
    library = Library()
    model = ScriptedModel(["One two three"])
    library.give_way_to(model)
    reply = model.reply(Chat(), "Hi")
    next(reply)
    counts = []

    def end_reply_after_a_while(progress):
        counts.append(len(embedded))
        if len(counts) == 4:
            reply.close()

    library.index([HOTEL], keep=False, report=Reporter(end_reply_after_a_while))
    assert (counts[:4], len(embedded)) == ([0, 0, 0, 0], 4)


def test_embedding_leaves_other_threads_their_cores(embedder):
    usual = torch.get_num_threads()
    Embedder(embedder[0]).embed("Hello")
    with ThreadPoolExecutor() as new_thread:
        assert new_thread.submit(torch.get_num_threads).result() == torch.get_num_threads() == usual


def test_without_the_model_words_work_and_nothing_is_fetched(hub):
    library = Library()
    library.index([catalogue()], keep=True)
    assert 7 in pages_in(library.look_up([catalogue()], Question("The kettle?"), 2_000, len))
    assert (hub.requests, files()) == ([], [])


def test_a_download_can_be_cancelled_and_never_joins_the_chat_models(hub, monkeypatch):
    monkeypatch.setattr("tests.support.hub.COMMIT", "main")
    hub.flowing.set()
    model = EmbeddingModel("test/tiny", "English", 1)
    cancel = threading.Event()
    with pytest.raises(CancelledError):
        model.download(Reporter(lambda at: at.done and cancel.set(), cancel))
    assert not model.is_on_disk

    progress = []
    model.download(Reporter(progress.append))
    assert progress[-1].done == progress[-1].total > 0
    assert (model.folder / "model.safetensors").read_bytes() == hub.files["model.safetensors"]
    assert not any("tiny" in listing.name for listing in models_on_disk())


def test_a_damaged_model_is_named_and_words_still_work(hub):
    ENGLISH.own_folder.mkdir(parents=True)
    for name in embedding_models.FILES:
        (ENGLISH.own_folder / name).write_text("damaged")
    library = Library()
    with refused("embedding model could not be loaded"):
        library.index([catalogue()], keep=True)
    assert 7 in pages_in(library.look_up([catalogue()], Question("The kettle?"), 2_000, len))
