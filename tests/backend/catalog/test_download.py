import hashlib
import json
import os
import threading
from types import SimpleNamespace

import pytest
from huggingface_hub import scan_cache_dir

from backend import CancelledError, load_model
from backend.catalog.finding import find_on_disk
from backend.catalog.hub import client as hub_requests
from backend.catalog.hub import download, transfer
from backend.catalog.hub.search import search_hub
from backend.catalog.names import canonical_name
from backend.loading.locate import locate
from backend.progress import Reporter
from tests.support.errors import refused
from tests.support.gguf_files import save_as_gguf


def test_only_what_is_needed_is_fetched_and_then_works_offline(hub, tmp_path):
    needed = set(hub.files)
    hub.files |= {"modeling.py": b"raise SystemExit", "pytorch_model.bin": b"x", "../config.json": b"x"}
    seen = []
    load_model("test/tiny", on_progress=seen.append)
    assert hub.fetched() == needed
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
    folder = download.download("test/tiny", Reporter())
    assert (folder / "model.safetensors").read_bytes() == hub.files["model.safetensors"]
    assert hub.requests[-1][2] is not None


def test_a_download_survives_dropped_connections(hub, monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_WAITS", (0,))
    hub.drops = 3
    assert (locate("test/tiny", Reporter()) / "model.safetensors").read_bytes() == hub.files[
        "model.safetensors"
    ]
    assert sum(start is not None for *_, start in hub.requests) == 3


def test_free_space_is_checked_first(hub, monkeypatch):
    monkeypatch.setattr(download.shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    with refused("of disk space"):
        locate("test/tiny", Reporter())
    assert "model.safetensors" not in hub.fetched()


def test_shards_are_fetched(hub):
    index = {"weight_map": {"a": "one.safetensors", "b": "two.safetensors"}}
    del hub.files["model.safetensors"]
    hub.files |= {"model.safetensors.index.json": json.dumps(index).encode()}
    hub.files |= {"one.safetensors": b"1", "two.safetensors": b"2", "consolidated.safetensors": b"3"}
    shards = {path.name for path in download.download("test/tiny", Reporter()).glob("*.safetensors")}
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


def test_sizes_and_hashes_are_read_from_redirects(hub):
    hub.redirects = True
    seen = []
    folder = locate("test/tiny", Reporter(seen.append))
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == hub.files
    assert seen[-1].total == len(hub.files["model.safetensors"])


def test_an_expired_token_does_not_stand_in_the_way_of_what_is_public(hub, monkeypatch):
    hub.expired_token = "hf_old"
    monkeypatch.setenv("HF_TOKEN", "hf_old")
    assert [listing.name for listing in search_hub("tiny")] == ["test/tiny"]
    assert locate("test/tiny", Reporter()) == find_on_disk("test/tiny")
    with refused("refused your access token"):
        load_model("test/gated")


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_a_passing_refusal_of_any_request_is_waited_out(hub, monkeypatch, status):
    waits = []
    monkeypatch.setattr(hub_requests.Hub, "wait", lambda _, seconds: waits.append(seconds))
    hub.refusals = [(status, {"Retry-After": "7"}), None] * 50
    assert locate("test/tiny", Reporter()) == find_on_disk("test/tiny")
    assert hub.requests[::2] == hub.requests[1::2]
    assert waits == [7] * (len(hub.requests) // 2)


def test_a_lasting_refusal_ends_the_tries_and_a_wait_can_be_cancelled(hub, monkeypatch):
    monkeypatch.setattr(hub_requests, "BUSY_WAITS", (0, 0))
    hub.refusals = [(503, {})] * 3
    with refused("error 503"):
        locate("test/tiny", Reporter())
    cancel = threading.Event()
    hub.requests.clear()
    hub.refusals = [(429, {"Retry-After": "59"})]
    with pytest.raises(CancelledError):
        locate("test/tiny", Reporter(lambda _: hub.requests and cancel.set(), cancel))
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("change", "is_fetched"),
    [(lambda whole: whole, False), (lambda whole: whole[::-1], True), (lambda whole: whole + b"more", True)],
    ids=["whole", "damaged", "too long"],
)
def test_a_partial_file_that_is_whole_is_only_checked(hub, tmp_path, change, is_fetched):
    weights = hub.files["model.safetensors"]
    blobs = tmp_path / "hub/models--test--tiny/blobs"
    blobs.mkdir(parents=True)
    (blobs / f"{hashlib.sha256(weights).hexdigest()}.partial").write_bytes(change(weights))
    assert (locate("test/tiny", Reporter()) / "model.safetensors").read_bytes() == weights
    assert ("model.safetensors" in hub.fetched()) == is_fetched


def test_a_quantisation_in_a_folder_is_fetched_and_found_again_offline(hub, tiny_folder, tmp_path):
    save_as_gguf(tiny_folder, tmp_path / "m.gguf", split_at=12)
    parts = {f"Q8_0/{part.name}": part.read_bytes() for part in tmp_path.glob("m-*.gguf")}
    hub.files = parts | {"m-IQ1_S.gguf": b"1"}
    first = locate("test/tiny", Reporter())
    assert (hub.fetched(), len(parts)) == (set(parts), 2)
    assert find_on_disk("test/tiny") == first


@pytest.fixture
def proxies(monkeypatch):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    return monkeypatch


def test_a_socks_proxy_that_is_not_needed_is_no_obstacle(hub, proxies):
    proxies.setenv("ALL_PROXY", hub.url.replace("http", "socks"))
    proxies.setenv("NO_PROXY", "127.0.0.1")
    assert search_hub("tiny")
    assert locate("test/tiny", Reporter()) == find_on_disk("test/tiny")


@pytest.mark.parametrize("scheme", ["socks4", "http"])
def test_a_proxy_that_cannot_be_used_is_named(hub, proxies, scheme):
    hub.shutdown()
    hub.server_close()
    proxies.setenv("ALL_PROXY", hub.url.replace("http", scheme))
    with refused(f"proxy {scheme}://127"):
        search_hub("tiny")
    with refused(f"proxy {scheme}://127"):
        load_model("test/tiny")


def test_offline_mode_makes_no_request(hub, monkeypatch):
    monkeypatch.setattr(hub_requests.constants, "HF_HUB_OFFLINE", True)
    with refused("HF_HUB_OFFLINE is set"):
        load_model("test/tiny")
    assert hub.requests == []


def test_a_search_keeps_what_can_chat(hub):
    hub.found = [
        {"id": "a/sees", "pipeline_tag": "image-text-to-text"},
        {"id": "a/embeds", "pipeline_tag": "feature-extraction"},
        {"id": "a/untagged-GGUF", "gguf": {"architecture": "llama"}},
        {"id": "a/untagged", "config": {"architectures": ["LlamaForCausalLM"]}},
        {"id": "a/empty"},
    ]
    assert [listing.name for listing in search_hub("tiny")] == ["a/sees", "a/untagged-GGUF", "a/untagged"]


def test_an_encoder_costs_no_large_download(hub):
    hub.files["config.json"] = b'{"architectures": ["BertForMaskedLM"]}'
    with refused("not a causal language model"):
        load_model("test/tiny")
    assert hub.fetched() == {"config.json"}


@pytest.mark.parametrize("typed", ["a/b", " a/b/ ", '"a/b"', "https://huggingface.co/a/b"])
def test_ids_as_people_paste_them(typed):
    assert canonical_name(typed) == "a/b"


@pytest.mark.parametrize("typed", ["/no/such/folder", "~/no/a.gguf", "./no.gguf", "../no", r"Q:\no\a.gguf"])
def test_a_path_that_leads_nowhere(typed):
    with refused("no file or folder at .*drive is connected"):
        canonical_name(typed)


@pytest.mark.parametrize("typed", ["", "two words", "a/../b", "a--b/c", "a\0b", "x" * 5000], ids=range(6))
def test_what_is_neither_id_nor_folder(typed):
    with refused("neither a folder nor a model id"):
        canonical_name(typed)
