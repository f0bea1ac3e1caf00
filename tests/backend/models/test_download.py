import json
import threading
from types import SimpleNamespace

import pytest
from huggingface_hub import scan_cache_dir

from backend import CancelledError, load_model
from backend.models import download
from backend.models.locate import canonical_name, find_on_disk, locate
from backend.models.progress import Reporter
from tests.support.errors import refused


def fetched(hub):
    return {
        path.rpartition("/")[2] for method, path, _ in hub.requests if method == "GET" and "resolve" in path
    }


def test_only_what_is_needed_is_fetched_and_then_works_offline(hub, tmp_path):
    needed = set(hub.files)
    hub.files |= {"modeling.py": b"raise SystemExit", "pytorch_model.bin": b"x", "../config.json": b"x"}
    seen = []
    load_model("test/tiny", on_progress=seen.append)
    assert fetched(hub) == needed
    size = len(hub.files["model.safetensors"])
    assert [(p.done, p.total) for p in seen if p.stage == "download"][-1] == (size, size)
    assert [repo.repo_id for repo in scan_cache_dir(tmp_path / "hub").repos] == ["test/tiny"]
    hub.requests.clear()
    assert load_model("test/tiny").info.name == "test/tiny"
    assert hub.requests == []


def test_a_cancelled_download_resumes(hub):
    cancel = threading.Event()
    hub.files["model.safetensors"] *= 4
    with pytest.raises(CancelledError):
        locate("test/tiny", Reporter(lambda progress: progress.done and cancel.set(), cancel))
    assert find_on_disk("test/tiny") is None
    folder = locate("test/tiny", Reporter())
    assert (folder / "model.safetensors").read_bytes() == hub.files["model.safetensors"]
    assert hub.requests[-1][2] is not None


def test_a_download_survives_dropped_connections(hub, monkeypatch):
    monkeypatch.setattr(download, "RETRY_WAITS", (0,))
    hub.drops = 3
    assert (locate("test/tiny", Reporter()) / "model.safetensors").read_bytes() == hub.files[
        "model.safetensors"
    ]
    assert sum(start is not None for *_, start in hub.requests) == 3


def test_free_space_is_checked_first(hub, monkeypatch):
    monkeypatch.setattr(download.shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    with refused("of disk space"):
        locate("test/tiny", Reporter())
    assert "model.safetensors" not in fetched(hub)


def test_shards_are_fetched(hub):
    index = {"weight_map": {"a": "one.safetensors", "b": "two.safetensors"}}
    del hub.files["model.safetensors"]
    hub.files |= {"model.safetensors.index.json": json.dumps(index).encode()}
    hub.files |= {"one.safetensors": b"1", "two.safetensors": b"2", "consolidated.safetensors": b"3"}
    shards = {path.name for path in locate("test/tiny", Reporter()).glob("*.safetensors")}
    assert shards == {"one.safetensors", "two.safetensors"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("test/absent", "no model called"), ("test/gated", "is gated"), ("test/busy", "limiting")],
)
def test_refusals_by_the_hub(hub, name, cause):
    with refused(cause):
        load_model(name)


def test_an_unreachable_hub(hub):
    hub.shutdown()
    hub.server_close()
    with refused("could not be reached"):
        load_model("test/tiny")


def test_damaged_bytes_are_not_kept(hub):
    hub.corrupts = True
    with refused("arrived damaged"):
        locate("test/tiny", Reporter())
    hub.corrupts = False
    assert locate("test/tiny", Reporter()) == find_on_disk("test/tiny")


def test_an_encoder_costs_no_large_download(hub):
    hub.files["config.json"] = b'{"architectures": ["BertForMaskedLM"]}'
    with refused("not a causal language model"):
        load_model("test/tiny")
    assert fetched(hub) == {"config.json"}


@pytest.mark.parametrize("typed", ["a/b", " a/b/ ", '"a/b"', "https://huggingface.co/a/b"])
def test_ids_as_people_paste_them(typed):
    assert canonical_name(typed) == "a/b"


@pytest.mark.parametrize(
    "typed", ["", "/no/such/folder", "two words", "a/../b", "a\0b", "x" * 5000], ids=range(6)
)
def test_what_is_neither_id_nor_folder(typed):
    with refused("neither a folder nor a model id"):
        canonical_name(typed)
