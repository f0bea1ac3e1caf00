"""Caches on disk, with tiny real models on the CPU engine. A new `LocalModel` stands for a restart."""

import functools
import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from backend import Chat, Settings, load_model
from backend.engines.cpu.kernels.pages import PAGE
from backend.generation.request import request_in
from backend.loading.info import LoadOptions
from backend.loading.load import load_local
from backend.progress import Reporter
from backend.runtime.disk_caches import files
from backend.runtime.disk_caches.files import CacheFiles
from backend.runtime.disk_caches.keeper import DiskCaches
from backend.runtime.local_model import LocalModel
from backend.storage import chat_caches
from backend.storage.store import Store
from tests.support.families import EVERY_CASE
from tests.support.models import save_tiny_model
from tests.support.scripted import Pause, answer
from tests.support.seeing import noise, save_seeing_model

LONG = "".join(random.Random(0).choices("abcdefgh ", k=900))
SETTINGS = Settings(temperature=0, max_tokens=6)


def save_model(folder, case="llama with biases"):
    kind, changes = EVERY_CASE[case]
    return save_tiny_model(folder, kind, **changes | {"max_position_embeddings": 2048})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(autouse=True)
def store(home, monkeypatch):
    monkeypatch.setattr(chat_caches, "DISK_TO_LEAVE", 0)
    with closing(Store.open_default()) as store:
        yield store


@functools.cache
def _loaded(folder):
    return load_local(str(folder), LoadOptions("cpu", int8=False), Reporter())


def start(folder):
    """It shares only the weights with the models before, which is much quicker than a load."""
    parts = _loaded(folder)
    return LocalModel(replace(parts, engine=parts.engine.new_lane()))


def stored_chat(store):
    chat = Chat(settings=SETTINGS, keeps_cache=True)
    store.save(chat)
    return chat


def turn(model, chat, text):
    """Gives how many tokens of the prompt had to be read, once the cache is written."""
    ending = answer(model, text, chat).ending
    assert ending.error is None
    wait_for_writing(model)
    return ending.prompt_tokens - ending.cached_tokens


def wait_for_writing(model):
    disk = model.scheduler.disk_caches
    assert disk is None or disk.wait(60)


def caches():
    return list(chat_caches.caches_folder().glob("*-*"))


def wait_for_removal():
    for thread in threading.enumerate():
        if thread.name == "Removing a cache":
            thread.join()


def pause_before_second_block(monkeypatch):
    pause, calls, write = Pause(), [], CacheFiles.write_block

    def write_block(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            assert pause.wait(60)
        return write(*arguments)

    monkeypatch.setattr(CacheFiles, "write_block", write_block)
    return pause


@pytest.fixture
def chat(folder, store):
    """It has a cache on disk."""
    chat = stored_chat(store)
    turn(start(folder), chat, LONG)
    assert len(caches()) == 1
    return chat


@pytest.mark.parametrize("case", ["llama with biases", "mistral", "gemma4, E", "qwen3.5", "lfm2"])
def test_after_a_restart_the_cache_is_what_it_was_with_all_its_marks(case, tmp_path, store):
    folder = save_model(tmp_path / "model", case)
    first, chat = start(folder), stored_chat(store)
    turn(first, chat, LONG)
    turn(first, chat, LONG[:400])
    chat.rewind(chat.messages[-2])
    twin = replace(chat, keeps_cache=False, tree=list(chat.tree))

    second = start(folder)
    assert turn(second, chat, "An edit") == turn(first, twin, "An edit") < 40
    engines = [model.scheduler.engine for model in (first, second)]
    assert engines[0].tokens == engines[1].tokens
    assert np.array_equal(engines[0].extend([65]), engines[1].extend([65]))
    assert turn(start(folder), chat, None) == 1  # Retry


def test_pictures_come_back_without_being_looked_at_and_another_picture_does_not(tmp_path, store):
    folder = save_seeing_model(tmp_path / "model", "qwen3-vl")
    first, chat = start(folder), stored_chat(store)
    list(first.reply(chat, LONG[:260], attachments=[noise(96, 64)]))
    assert first.scheduler.disk_caches.wait(60)
    twin = replace(chat, keeps_cache=False, tree=list(chat.tree))

    second = start(folder)
    assert turn(second, chat, "So?") == turn(first, twin, "So?") < 50
    assert np.array_equal(first.scheduler.engine.extend([65]), second.scheduler.engine.extend([65]))

    chat.rewind(chat.messages[0])
    reply = start(folder).reply(chat, LONG[:260], attachments=[noise(96, 64, seed=1)])
    assert list(reply)[-1].cached_tokens < 20


def test_reading_ahead_brings_it_back(folder, chat):
    model = start(folder)
    chat.draft = "So?"
    assert len(list(model.read_ahead(chat))) <= 3
    assert turn(model, chat, "So?") == 1


def test_a_turn_writes_only_its_new_pages_also_after_a_restart(folder, chat):
    def written():
        return {(path.name, path.stat().st_mtime_ns) for path in chat_caches.contents_of(caches()[0])}

    model = start(folder)
    for _ in range(3):
        before = written()
        whole_pages = (chat.messages[-1].ending.prompt_tokens - 1) // PAGE
        turn(model, chat, LONG[:150])
        assert len(before & written()) >= whole_pages >= 7
        assert len(written()) == -(-len(model.scheduler.engine.tokens) // PAGE) + 2  # the state, the index


def test_nothing_of_the_chat_before_is_in_its_last_page(folder, store):
    def pages_after(earlier_text):
        chat_caches.clear()
        model = start(folder)
        turn(model, Chat(settings=SETTINGS), earlier_text)
        # It begins alike, so the engine goes on in the other chat's page.
        turn(model, stored_chat(store), LONG[:260] + "!")
        return sorted(
            path.read_bytes() for path in chat_caches.contents_of(caches()[0]) if path.name != "index"
        )

    assert pages_after(LONG[:260] + "secret" * 40) == pages_after(LONG[:260] + "hidden" * 40)


def test_it_is_written_only_for_a_stored_chat_that_asks_for_it(folder, store):
    model = start(folder)
    silent = replace(stored_chat(store), keeps_cache=False)
    unstored = Chat(settings=SETTINGS, keeps_cache=True)
    for chat in (silent, unstored):
        turn(model, chat, LONG)
    list(model.generate(replace(request_in(silent, silent.messages[:1]), is_guest=True)))

    # The engine still holds the others' text when this one ends before it has begun.
    reply = model.reply(stored_chat(store), "Hi")
    reply.close()
    turn(model, stored_chat(store), "A short one")
    assert not chat_caches.caches_folder().exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_user_can_read_it(chat):
    paths = [chat_caches.caches_folder(), *chat_caches.caches_folder().rglob("*")]
    assert not any(path.stat().st_mode & 0o077 for path in paths)


@pytest.mark.parametrize("change", ["nothing", "format", "weights", "config"])
def test_it_serves_only_exactly_its_model(change, folder, tmp_path, store):
    own = shutil.copytree(folder, tmp_path / "model")
    chat = stored_chat(store)
    turn(start(own), chat, LONG)
    if change == "weights":
        save_tiny_model(tmp_path / "other", **EVERY_CASE["llama with biases"][1], initializer_range=0.2)
        (tmp_path / "other" / "model.safetensors").replace(own / "model.safetensors")
    if change == "config":
        config = own / "config.json"
        config.write_text(config.read_text().replace("10000.0", "20000.0"))
    read = turn(load_model(own, device="cpu", int8=change == "format"), chat, "So?")
    assert read < 50 if change == "nothing" else read > len(LONG)


def _rewrite_index(cache, change):
    index = CacheFiles().read_index(cache)
    (cache / "index").write_bytes(files._with_checksum(msgspec.msgpack.encode(change(index))))


def _with_blocks(change):
    return lambda cache: _rewrite_index(
        cache, lambda index: msgspec.structs.replace(index, blocks=change(index.blocks))
    )


def _flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def _largest(cache):
    return max(cache.iterdir(), key=lambda path: path.stat().st_size)


_PAGE = "page 3 of group 0"
DAMAGES = {
    "a bit of a page": lambda cache: _flip_a_bit(_largest(cache)),
    "a page cut short": lambda cache: os.truncate(_largest(cache), 100),
    "a page gone": lambda cache: _largest(cache).unlink(),
    "a bit of the index": lambda cache: _flip_a_bit(cache / "index"),
    "an empty index": lambda cache: os.truncate(cache / "index", 0),
    "another kind of index": lambda cache: _rewrite_index(cache, lambda _: {"version": 2}),
    "another's index": lambda cache: _rewrite_index(cache, lambda i: msgspec.structs.replace(i, owner="x")),
    "a page not listed": _with_blocks(lambda blocks: {k: v for k, v in blocks.items() if k != _PAGE}),
    "a page of another size": _with_blocks(lambda blocks: blocks | {_PAGE: blocks["state"]}),
    "a page past the end": _with_blocks(lambda blocks: blocks | {"page 99 of group 0": blocks[_PAGE]}),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_cache_is_ignored_and_replaced(damage, folder, chat):
    DAMAGES[damage](caches()[0])
    assert turn(start(folder), chat, "So?") > len(LONG)
    assert turn(start(folder), chat, "So?") < 50


def test_a_write_holds_up_no_reply_and_until_it_ends_the_last_cache_holds(folder, chat, monkeypatch):
    pause = pause_before_second_block(monkeypatch)
    model = start(folder)
    answer(model, LONG[:300], chat)
    assert pause.reached.wait(60)
    assert answer(model, "So?", chat).ending.error is None

    with monkeypatch.context() as patch:
        patch.setattr(DiskCaches, "keep", lambda *_: None)
        assert 300 < turn(start(folder), chat, "And?") < 500
    pause.set()
    assert model.scheduler.disk_caches.wait(60)
    assert turn(start(folder), chat, "Why?") < 100


@pytest.mark.parametrize("when", ["at rest", "during the write", "during the reply"])
def test_it_goes_with_its_chat(when, folder, chat, store, monkeypatch):
    model = start(folder)
    pause = pause_before_second_block(monkeypatch)
    if when == "during the write":
        answer(model, LONG[:300], chat)
        assert pause.reached.wait(60)
    reply = model.reply(chat, "So?") if when == "during the reply" else iter([None])
    next(reply)

    store.delete(chat.id)
    pause.set()
    list(reply)
    wait_for_writing(model)
    wait_for_removal()
    assert not caches()


def test_tidying_needs_no_torch_and_removes_those_whose_chat_or_model_has_gone(folder, chat, store, tmp_path):
    kept = caches()
    deleted, other_model = stored_chat(store), shutil.copytree(folder, tmp_path / "model")
    turn(start(folder), deleted, LONG)
    turn(start(other_model), chat, "So?")
    assert len(caches()) == 3
    (other_model / "model.safetensors").unlink()

    script = f"""if True:
        import sqlite3, sys
        from backend.storage import chat_caches
        database = sqlite3.connect({str(store.path)!r}, isolation_level=None)
        database.execute("DELETE FROM chats WHERE id = ?", [{deleted.id!r}])
        chat_caches.tidy()
        assert not {{"torch", "numpy"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    assert caches() == kept


@pytest.mark.parametrize("bound", ["limit", "disk"])
def test_the_cache_used_longest_ago_makes_room(bound, folder, chat, store, monkeypatch):
    model, [used_again] = start(folder), caches()
    one = chat_caches.size()
    turn(model, stored_chat(store), "b" + LONG)
    [unused] = set(caches()) - {used_again}
    turn(model, chat, None)

    def allow(size):
        if bound == "limit":
            monkeypatch.setattr(chat_caches, "MOST_BYTES", size)
        else:
            usage = type("Usage", (), {"free": property(lambda _: size - chat_caches.size())})
            monkeypatch.setattr(shutil, "disk_usage", lambda _: usage())

    allow(2.5 * one)
    turn(model, stored_chat(store), "c" + LONG)
    assert used_again.exists()
    assert not unused.exists()
    assert 2 * one * 0.99 < chat_caches.size() <= 2.5 * one

    # One that could never fit pushes out no other.
    allow(1.9 * one)
    before = set(caches())
    turn(model, stored_chat(store), LONG + LONG + LONG[:200])
    assert set(caches()) == before


def test_switching_off_clears_and_stops_them(folder, chat):
    model = start(folder)
    chat_caches.switch(on=False)
    assert turn(model, chat, "So?") > len(LONG)
    assert (chat_caches.is_on(), chat_caches.size()) == (False, 0)
    chat_caches.switch(on=True)
    turn(model, chat, "So?")
    assert chat_caches.size() > 0


def test_a_folder_that_cannot_be_written_costs_no_reply(folder, store):
    chat_caches.caches_folder().write_text("in the way")
    assert turn(start(folder), stored_chat(store), LONG) > len(LONG)


def test_a_cancel_while_it_is_read_leaves_it_for_the_next_reply(folder, chat, monkeypatch):
    model = start(folder)
    reply = model.reply(chat, "So?")
    read_index = CacheFiles.read_index
    with monkeypatch.context() as patch:
        patch.setattr(CacheFiles, "read_index", lambda *arguments: reply.cancel() or read_index(*arguments))
        list(reply)
    assert not model.scheduler.engine.tokens
    assert turn(model, chat, "And?") < 60
