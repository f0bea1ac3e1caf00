import gc
import json
import shutil
import threading
from dataclasses import replace

import keyring
import pytest

from backend import CancelledError, Chat, Settings, load_model
from backend.engines import converted_files
from backend.models.library import secrets
from backend.models.library.catalog import delete_download, models_on_disk
from backend.models.library.fit import Fit, Machine, recommended
from backend.models.library.ollama import ollama_name
from backend.models.library.settings import changing_library, read_library
from backend.models.locate import find_on_disk, locate
from backend.models.progress import Reporter
from tests.support.errors import refused
from tests.support.gguf_files import save_as_gguf

GB = 10**9


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch, hub):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "user"))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "ollama"))
    return tmp_path / "user"


def test_every_place_is_listed_and_loads(user, hub, tiny_folder, tmp_path):
    hub.files["README.md"] = b"---\r\ntags: [a]\r\nlicense: mit\r\n---\r\n"
    locate("test/tiny", Reporter())
    studio, ollama = user / ".lmstudio/models/maker/tiny", tmp_path / "ollama"
    manifest = ollama / "manifests/registry.ollama.ai/library/tiny/latest"
    for folder in (studio, ollama / "blobs", manifest.parent):
        folder.mkdir(parents=True)
    file = save_as_gguf(tiny_folder, studio / "Tiny.GGUF", **{"general.license": "apache-2.0"})
    (studio / "broken.gguf").write_bytes(b"GGUF")
    shutil.copy(file, ollama / "blobs/sha256-ab")
    manifest.write_text(
        json.dumps({"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:ab"}]})
    )
    shutil.copytree(tiny_folder, tmp_path / "mine/deep/own")
    with changing_library() as library:
        library.folders = [str(tmp_path / "mine"), str(tmp_path / "gone")]
    listed = models_on_disk()
    assert {(each.source, each.label, each.licence, bool(each.ours)) for each in listed} == {
        ("Downloaded", "tiny", "mit", True),
        ("LM Studio", "Tiny", "apache-2.0", False),
        ("Ollama", "tiny:latest", "apache-2.0", False),
        ("Your folder", "own", "", False),
    }
    assert ollama_name(str(ollama / "blobs/sha256-ab")) == "tiny:latest"
    assert len({each.parameters for each in listed}) == 1
    assert [load_model(each.name).info.max_context_length for each in listed] == [
        each.context for each in listed
    ]


def test_only_our_downloads_are_deleted(tmp_path, tiny_folder):
    with changing_library() as library:
        library.download_folder = str(tmp_path / "chosen")
    assert locate("test/tiny", Reporter()).is_relative_to(tmp_path / "chosen")
    (listing,) = models_on_disk()
    theirs = save_as_gguf(tiny_folder, next(listing.ours.glob("snapshots/*")) / "theirs.gguf")
    with refused("did not download"):
        delete_download(replace(models_on_disk()[0], ours=listing.ours))
    before = set(converted_files.weights_folder().iterdir())
    for name, int8 in ((listing.name, True), (listing.name, False), (theirs, True)):
        load_model(name, device="cpu", int8=int8).unload()
    assert len(set(converted_files.weights_folder().iterdir()) - before) == 3
    delete_download(listing)
    assert len(set(converted_files.weights_folder().iterdir()) - before) == 1
    assert [(each.label, each.ours) for each in models_on_disk()] == [("theirs", None)]
    theirs.unlink()
    with pytest.raises(CancelledError):
        locate(
            "test/tiny",
            Reporter(lambda progress: progress.done and cancel.set(), cancel := threading.Event()),
        )
    (unfinished,) = models_on_disk()
    assert (unfinished.source, unfinished.disk_bytes > 0) == ("Unfinished download", True)
    delete_download(unfinished)
    assert (models_on_disk(), list((tmp_path / "chosen").iterdir())) == ([], [])


def test_one_of_several_gguf_files_is_fetched_and_deleted(hub, tiny_folder, tmp_path):
    content = save_as_gguf(tiny_folder, tmp_path / "a.gguf").read_bytes()
    hub.files = {"a.Q2_K.gguf": content + b"\0", "a.Q8_0.gguf": content, "mmproj-Q8_0.gguf": b""}
    assert locate("test/tiny", Reporter()).name == "a.Q8_0.gguf"
    assert find_on_disk("test/tiny:a.Q2_K.gguf") is None
    load_model("https://huggingface.co/test/tiny/blob/main/a.Q2_K.gguf?download=true")
    delete_download(models_on_disk()[1])
    assert [each.name for each in models_on_disk()] == ["test/tiny:a.Q2_K.gguf"]


def test_fit_and_recommendation():
    laptop = Machine(16 * GB)
    assert [laptop.fit(size * GB) for size in (3, 8, 14)] == [Fit.AS_IT_IS, Fit.IN_INT8, Fit.NOT_AT_ALL]
    assert Machine(32 * GB, 8 * GB).fit(14 * GB) is Fit.SLOWLY
    sizes = [
        recommended(m).parameters
        for m in (Machine(2 * GB), laptop, Machine(16 * GB, 8 * GB), Machine(16 * GB, 24 * GB))
    ]
    assert sizes == sorted(set(sizes))


def test_a_key_is_in_the_keyring_or_nowhere_on_disk(home, keys, monkeypatch):
    assert secrets.keep_secret("a", " sk-secret\n")
    secrets._until_exit.clear()
    assert (secrets.secret_for("a"), keys) == ("sk-secret", {"a": "sk-secret"})
    monkeypatch.setattr(keyring, "set_password", None)
    assert not secrets.keep_secret("b", "sk-other")
    assert secrets.secret_for("b") == "sk-other"
    assert not any(b"sk-" in path.read_bytes() for path in home.iterdir())


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"folders": "a"}', '{"folders": [1]}', '{"templates": {"a": 1}}']
)
def test_damaged_settings_are_explained(home, text):
    home.mkdir()
    (home / "models.json").write_text(text)
    with refused("is damaged"):
        read_library()


def test_twenty_switches_keep_no_engine_or_weights(tiny_folder, tmp_path):
    def held():
        gc.collect()
        kinds = ("backend.engines", "torch")
        return sum(str(type(thing).__module__).startswith(kinds) for thing in gc.get_objects())

    names, unloaded, counts = [tiny_folder, save_as_gguf(tiny_folder, tmp_path / "a.gguf")], [], []
    for switch in range(22):
        model = load_model(names[switch % 2], device="cpu", int8=switch % 4 < 2)
        list(model.reply(Chat(settings=Settings(max_tokens=2)), "Hi"))
        model.unload()
        unloaded.append(model)
        counts += [held()] if switch in (3, 21) else []
    assert counts[1] <= counts[0]
