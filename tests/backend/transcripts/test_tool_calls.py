"""Another app's tools become a reply with calls, a message of results, and the next reply."""

import json
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import CaesuraError, FinishReason
from backend.chat.parts import ReasoningPart, TextPart, ToolCall, ToolResult
from backend.importing import import_files
from backend.storage.store import Store
from backend.transcripts.writing import FORMATS
from tests.support.chats import chat_with_tools
from tests.support.tool_exports import (
    ANSWER,
    AS_TEXT,
    EXPORTS,
    PREAMBLE,
    QUESTION,
    RESULT,
    chatgpt,
    open_webui,
)

USER = {"role": "user", "content": "Hi"}


def calling(*calls):
    records = [{"id": call_id, "function": {"name": name, "arguments": "{}"}} for call_id, name in calls]
    return {"role": "assistant", "content": None, "tool_calls": records}


def result(text, **fields):
    return {"role": "tool", "content": text} | fields


def outline(messages):
    def shown(part):
        return f"{part.name}({part.arguments})" if isinstance(part, ToolCall) else part.text

    return [(message.role, *map(shown, message.parts)) for message in messages]


@pytest.mark.parametrize("app", EXPORTS)
def test_every_app_gives_the_same_chat(read, app):
    [chat], notes = read(EXPORTS[app])
    call_id = chat.messages[1].parts[-1].id
    assert [(message.role, message.parts) for message in chat.tree] == [
        ("user", (TextPart(QUESTION),)),
        ("assistant", (TextPart(PREAMBLE), ToolCall(call_id, "forecast", AS_TEXT))),
        ("tool", (ToolResult(call_id, "forecast", RESULT),)),
        ("assistant", (TextPart(ANSWER),)),
    ]
    assert 0 < len(call_id) <= 40
    assert (chat.messages, chat.messages[1].ending.reason) == (chat.tree, FinishReason.TOOL_CALLS)
    assert (notes, chat.tool_servers, chat.tools) == ([], (), ())


def test_importing_again_adds_nothing(tmp_path):
    paths = [tmp_path / f"{number}.json" for number in range(len(EXPORTS))]
    for path, export in zip(paths, EXPORTS.values(), strict=True):
        path.write_text(json.dumps(export))
        with closing(Store(None)) as store:
            outcome = import_files(store, [path, path])
        assert (outcome.added, outcome.extended, outcome.known) == (1, [], 1)


@pytest.mark.parametrize(
    ("calls", "results", "answered"),
    [
        ([("a", "x"), ("b", "x")], [{"tool_call_id": "b"}, {"tool_call_id": "a"}], [1, 0]),
        ([("a", "x"), ("b", "x")], [{"tool_call_id": "b"}], [1]),
        ([("a", "x"), ("a", "x")], [{"tool_call_id": "a"}, {"tool_call_id": "a"}], [0, 1]),
        ([(None, "x"), (None, "y")], [{"tool_name": "y"}, {"name": "x"}], [1, 0]),
        ([(None, "x"), (None, "y")], [{}, {}], [0, 1]),
    ],
    ids=["by id", "one of two", "the same id twice", "by name", "in order"],
)
def test_each_result_finds_its_call(read, calls, results, answered):
    messages = [result(str(place), **fields) for place, fields in enumerate(results)]
    [chat], notes = read([USER, calling(*calls), *messages])
    _, reply, tool = chat.messages
    assert len({call.id for call in reply.parts}) == 2
    expected = [(reply.parts[call].id, reply.parts[call].name, str(n)) for n, call in enumerate(answered)]
    assert ([(part.call_id, part.name, part.text) for part in tool.parts], notes) == (expected, [])


def test_a_result_without_a_call_is_counted_and_a_call_without_a_result_does_not_wait(read):
    [chat], notes = read([USER, result("4"), calling(("a", "add"))])
    assert outline(chat.messages) == [("user", "Hi"), ("assistant", "add({})")]
    assert (chat.messages[1].ending.reason, notes) == (FinishReason.END_OF_TURN, ["Left out: 1 tool result."])


def test_the_result_of_a_call_that_is_left_out_goes_to_no_other(read):
    results = [result("Lost", tool_call_id="a"), result("4", tool_call_id="b")]
    [chat], notes = read([USER, calling(("a", None), ("b", "add")), *results])
    assert chat.messages[2].parts == (ToolResult("b", "add", "4"),)
    assert notes == ["Left out: 1 tool call, 1 tool result."]


def test_branches_part_before_and_after_a_call(read):
    code = {"content_type": "code", "text": "1 + 1"}
    export = chatgpt(
        ("user", "Hi", {}),
        ("assistant", "Let me see.", {}),
        ("assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hm"}]}, {}),
        ("assistant", code, {"recipient": "python"}),
        ("tool", {"content_type": "system_error", "text": "No kernel"}, {"name": "python"}),
        ("assistant", "It failed.", {}),
        ("assistant", "Sorry.", {"parent": "4"}),
        ("assistant", '{"q": "sum"}', {"parent": "1", "recipient": "web"}),
    )
    [chat], _ = read(export | {"current_node": "5"})
    assert outline(chat.messages) == [
        ("user", "Hi"),
        ("assistant", "Let me see."),
        ("assistant", "Hm", 'python({"input": "1 + 1"})'),
        ("tool", "No kernel"),
        ("assistant", "It failed."),
    ]
    assert chat.messages[3].parts[0].is_error
    assert outline(chat.alternatives(chat.messages[2]))[0] == ("assistant", 'web({"q": "sum"})')
    assert [version.text for version in chat.alternatives(chat.messages[4])] == ["It failed.", "Sorry."]


def test_the_chat_goes_on_from_the_end_of_a_reply_that_became_several_messages(read):
    export = json.loads(json.dumps(EXPORTS["claude"]))
    export["chat_messages"] += [
        {"uuid": "next", "sender": "human", "text": "Thanks"},
        {"uuid": "other", "parent_message_uuid": "0", "sender": "assistant", "text": "No."},
    ]
    [chat], _ = read(export | {"current_leaf_message_uuid": "next"})
    assert [message.text for message in chat.messages] == [QUESTION, PREAMBLE, "", ANSWER, "Thanks"]
    assert {version.text for version in chat.alternatives(chat.messages[1])} == {PREAMBLE, "No."}


def test_anthropics_results_come_before_the_users_words(read):
    picture = {"type": "image", "source": {"data": "AAAA"}}
    page = {"type": "web_search_result", "title": "Rain", "encrypted_content": "AAAA"}
    failed = {"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": [picture, page]}
    [chat], notes = read([USER, calling(("a", "look")), {"role": "user", "content": [failed, "Go on"]}])
    assert chat.messages[2].parts == (
        ToolResult("a", "look", '{"type": "web_search_result", "title": "Rain"}', is_error=True),
    )
    assert (outline(chat.messages[3:]), notes) == ([("user", "Go on")], ["Left out: 1 image."])


def test_only_a_model_calls_tools(read):
    call = {"type": "tool_use", "id": "a", "name": "run", "input": {}}
    [chat], notes = read([{"role": "user", "content": ["Hi", call, "there"]}])
    assert (outline(chat.messages), notes) == ([("user", "Hi\n\nthere")], ["Left out: 1 tool call."])


def test_reasoning_stays_with_the_call_that_it_led_to(read):
    thinking = calling(("a", "add")) | {"content": "<think>Add them.</think>"}
    [chat], _ = read(
        [USER, thinking, result("4"), {"role": "assistant", "reasoning": "Done.", "content": "4"}]
    )
    assert chat.messages[1].parts == (ReasoningPart("Add them."), ToolCall("a", "add", "{}"))
    assert chat.messages[3].parts == (ReasoningPart("Done."), TextPart("4"))


def test_deepseeks_search_is_a_call(read):
    fragments = [
        {"type": "REQUEST", "content": "Hi"},
        {"type": "TOOL_SEARCH", "id": 2, "queries": ["rain"], "results": [{"title": "Rain"}]},
        {"type": "RESPONSE", "content": "Yes."},
    ]
    [chat], notes = read({"mapping": {"1": {"message": {"fragments": fragments}}}})
    assert (outline(chat.messages[1:]), notes) == (
        [
            ("assistant", 'search({"queries": ["rain"]})'),
            ("tool", '[{"title": "Rain"}]'),
            ("assistant", "Yes."),
        ],
        [],
    )


@pytest.mark.parametrize(
    "reply",
    [
        {"output": [{"type": "open_webui:code_interpreter", "code": "1 < 2", "output": {"result": "True"}}]},
        {
            "content": '<details type="code_interpreter" done="true" output="{&quot;result&quot;: '
            '&quot;True&quot;}">\n<summary>Analyzed</summary>\n```python\n1 < 2\n```\n</details>'
        },
    ],
    ids=["item", "details"],
)
def test_open_webuis_code_interpreter_is_a_tool(read, reply):
    [chat], _ = read(open_webui(**reply))
    assert outline(chat.messages[1:]) == [
        ("assistant", 'code_interpreter({"code": "1 < 2"})'),
        ("tool", '{"result": "True"}'),
    ]


def test_an_edit_in_open_webui_replaces_the_words_and_keeps_the_tools(read):
    output = EXPORTS["open webui, items"]["chat"]["history"]["messages"]["a"]["output"]
    [chat], _ = read(open_webui(output=output, content="Edited."))
    assert outline(chat.messages[1:]) == [
        ("assistant", f"forecast({AS_TEXT})"),
        ("tool", RESULT),
        ("assistant", "Edited."),
    ]


@pytest.mark.parametrize(
    "document",
    [
        "## User\n\n> Hi\n\n## Tool call\n\n*add*\n\n> {}\n\n## Tool result\n\n*add · failed*\n\n> No\n",
        "User:\n  Hi\n\nTool call (add):\n  {}\n\nTool result (add · failed):\n  No\n",
    ],
    ids=["md", "txt"],
)
def test_a_document_of_an_earlier_release_has_no_ids(read, document):
    [chat], notes = read(document)
    [call] = chat.messages[1].parts
    assert (chat.messages[2].parts, notes) == ((ToolResult(call.id, "add", "No", is_error=True),), [])


def test_a_message_list_is_written_as_openai_reads_it():
    messages = json.loads("".join(FORMATS["jsonl"].write([chat_with_tools()])))["messages"]
    function = {"name": "forecast", "arguments": '{"city": "Tromsø"}'}
    assert messages[1]["content"] is None
    assert messages[1]["tool_calls"][0] == {"id": "call_1", "type": "function", "function": function}
    assert messages[2:4] == [
        {"role": "tool", "tool_call_id": "call_1", "content": "Rain all day"},
        {"role": "tool", "tool_call_id": "call_2", "content": "No such city"},
    ]


@settings(max_examples=300)
@given(st.sampled_from(list(EXPORTS.values())), st.data())
def test_with_a_wrong_value_anywhere_each_result_still_follows_its_call(read, original, data):
    record = place = json.loads(json.dumps(original))
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (place[key] and isinstance(place[key], dict | list) and data.draw(st.integers(0, 5))):
            break
        place = place[key]
    place[key] = data.draw(st.sampled_from([None, 1e99, True, "", "\ud800", [], [[1]], {}, {"type": []}]))

    chats = []
    with suppress(CaesuraError):
        chats, _ = read(record)
    for chat in chats:
        "".join(FORMATS["json"].write([chat])).encode()  # which fails on half a character
        by_id = {message.id: message for message in chat.tree}
        for message in chat.tree:
            for part in message.parts:
                if isinstance(part, ToolResult):
                    calls = [p for p in by_id[message.parent_id].parts if isinstance(p, ToolCall)]
                    assert message.role == "tool"
                    assert (part.call_id, part.name) in [(call.id, call.name) for call in calls]
