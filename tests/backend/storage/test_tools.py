"""What the store keeps of tools, and that no file switches one on."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from backend.chat.events import CallBegun, Called, Text
from backend.chat.parts import ToolCall
from backend.chat.tools import Tool
from backend.importing import import_files, reader_for
from backend.storage import backups
from backend.storage.store import Store
from backend.transcripts.writing import FORMATS, save
from tests.support.chats import chat_with_tools
from tests.support.errors import refused

OFFERED = (Tool("forecast", "Tells of zeppelins too"),)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "chats.db")) as store:
        yield store


def test_the_switches_are_stored_and_what_the_servers_offer_is_not(store):
    chat = replace(chat_with_tools(), tools=OFFERED)
    store.save(chat)
    stored = store.load(chat.id)
    assert (stored, stored.tool_servers, stored.tools) == (chat, ("weather", "tid på dagen"), ())
    assert not any(b"zeppelins" in file.read_bytes() for file in store.path.parent.iterdir())

    chat.tool_servers = ()
    store.save(chat, changed=[])
    assert store.load(chat.id).tool_servers == ()


def test_saving_only_messages_leaves_the_switches_to_the_window(store):
    chat = chat_with_tools()
    store.save(replace(chat, tool_servers=("time",)))
    store.save(chat, only_messages=True)
    assert store.load(chat.id).tool_servers == ("time",)


def test_a_call_outlives_a_crash_in_the_middle_of_its_reply(store, tmp_path):
    chat = chat_with_tools()
    chat.add("user", "And in Bodø?")
    reply = chat.add("assistant")
    reply.settings = chat.settings
    for event in (Text("Let me look."), CallBegun(), Called(ToolCall("3", "forecast", "{}")), CallBegun()):
        reply.apply(event)
        store.save(chat, [reply])

    # What is on the disk while the store is open is what a crash leaves.
    crashed = tmp_path / "crashed"
    crashed.mkdir()
    for file in tmp_path.glob("chats.db*"):
        shutil.copy(file, crashed)
    with closing(Store(crashed / "chats.db")) as reopened:
        found = reopened.load(chat.id)
    assert found == chat
    assert (found.messages[-1].is_unfinished, len(found.messages[-1].parts)) == (True, 2)


def test_a_call_is_found_once_by_the_name_of_its_tool(store):
    store.save(chat_with_tools())
    assert [(hit.message_id, hit.snippet) for hit in store.search("forecast")] == [("1", "forecast")]
    assert [hit.message_id for hit in store.search("rain")] == ["0"]  # and not the tool's "Rain all day"


def test_a_backup_brings_calls_and_results_and_switches_nothing_on(store):
    chat = chat_with_tools()
    store.save(chat)
    backups.back_up_if_due(store.path)
    [backup] = backups.backups_of(store.path)
    assert list(reader_for(backup)) == [replace(chat, tool_servers=())]

    store.save(replace(chat, tool_servers=("time",)), removed=["2", "3"], changed=[])
    assert import_files(store, [backup]).extended == [chat.id]
    assert store.load(chat.id) == replace(chat, tool_servers=("time",))


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_export_says_which_tools_are_on(tmp_path, suffix):
    path = tmp_path / f"chat.{suffix}"
    save([replace(chat_with_tools(), tools=OFFERED)], path, suffix)
    assert not any(word in path.read_text("utf-8") for word in ("dagen", "zeppelins"))
    [chat] = reader_for(path)
    assert (chat.tool_servers, chat.tools) == ((), ())


@pytest.mark.parametrize("field", ["tool_servers", "tools"])
def test_json_that_asks_for_tools_is_refused(tmp_path, field):
    chat = {"tree": [{"role": "user", "text": "Hi"}], field: ["files"]}
    path = tmp_path / "chat.json"
    path.write_text(json.dumps({"format": "caesura-chats", "version": 5, "chats": [chat]}))
    with refused(f"unknown field '{field}'"):
        list(reader_for(path))
