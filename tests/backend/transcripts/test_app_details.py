"""What is particular to one app's export, and how what cannot come along is counted."""

import json

import pytest

from tests.support.documents import zipped
from tests.support.errors import refused

QUESTION = {"role": "user", "content": "Hi"}


def marker(*parts):
    return "\ue200" + "\ue202".join(parts) + "\ue201"


def session(name):
    question = QUESTION | {"id": 1, "convId": name}
    reply = {"id": 2, "convId": name, "parent": 1, "role": "assistant", "content": "Yes", "toolCalls": [{}]}
    lines = [{"type": "session", "id": name, "name": name}]
    lines += [{"type": "message", "message": message} for message in (question, reply)]
    return "\n".join(map(json.dumps, lines))


@pytest.mark.parametrize(
    ("written", "shown", "left_out"),
    [
        (marker("entity", '["city", "Tromsø", "Norway"]'), "Tromsø", ""),
        (marker("product_entity", '["turn0product1", "A kettle"]'), "A kettle", ""),
        (marker("url", "the map", "https://example.org"), "[the map](https://example.org)", ""),
        (marker("video", "A tour", "turn0search2"), "A tour", ""),
        (marker("genui", '{"math_block_widget": {"content": "x^2"}}'), r"\(x^2\)", ""),
        ("\ue203It rains.\ue204" + marker("cite", "turn0search0", "turn0news1"), "It rains.", "1 citation"),
        (marker("image_group", "{}") + marker("forecast", "turn0forecast0"), "", "1 image, 1 other item"),
        ('\ue200entity\ue202["cit', "", "1 other item"),
    ],
    ids=range(8),
)
def test_chatgpts_markers_leave_their_words(read, written, shown, left_out):
    message = {"author": {"role": "assistant"}, "content": {"parts": [f"See {written}"]}}
    (chat,), notes = read({"mapping": {"a": {"message": message}}})
    assert chat.messages[0].text == f"See {shown}"
    assert notes == ([f"Left out: {left_out}."] if left_out else [])


@pytest.mark.parametrize(
    "part",
    [
        {"type": "reasoning", "text": {"value": "Hm", "annotations": []}},
        {"type": "reasoning", "content": [], "summary": [{"type": "summary_text", "text": "Hm"}]},
        {"thought": True, "text": "Hm"},
    ],
    ids=["Jan", "OpenAI", "Gemini"],
)
def test_reasoning_as_a_part(read, part):
    reply = {"role": "assistant", "content": [part, {"type": "text", "text": {"value": "Yes"}}]}
    (chat,), notes = read([QUESTION, reply])
    assert (chat.messages[1].reasoning, chat.messages[1].text, notes) == ("Hm", "Yes", [])


@pytest.mark.parametrize("content", ["", "Yes", '<details type="tool_calls"></details>Yes'])
def test_open_webui_has_a_reply_in_one_form_or_both(read, content):
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hm"}]},
        {"type": "web_search_call"},
        {"type": "message", "content": [{"type": "output_text", "text": "Yes"}]},
    ]
    (chat,), notes = read(
        {"chat": {"messages": [{"role": "assistant", "content": content, "output": output}]}}
    )
    assert (chat.messages[0].reasoning, chat.messages[0].text) == ("Hm", "Yes")
    assert notes == ["Left out: 1 tool call."]


def test_what_claude_adds_for_its_model_is_no_part_of_the_chat(read):
    content = [{"type": "injected_prompt_block", "prompt": "It is Monday."}, {"type": "text", "text": "Hi"}]
    (chat,), notes = read({"chat_messages": [{"sender": "human", "content": content}]})
    assert (chat.messages[0].text, notes) == ("Hi", [])


def test_sillytaverns_files_and_tools_are_counted(read):
    extras = [{"file": {"name": "a"}}, {"files": [{}, {}], "media": [{"type": "image"}, {"type": "video"}]}]
    lines = [{"is_user": True, "mes": "Hi", "extra": extra} for extra in extras]
    lines.append({"is_system": True, "mes": "<details>", "extra": {"tool_invocations": [{}]}})
    (chat,), notes = read(lines)
    assert (len(chat.messages), notes) == (2, ["Left out: 1 recording, 3 files, 1 image, 1 tool call."])


def test_a_long_nested_librechat_export(read):
    messages = []
    for number in reversed(range(300)):
        message = {"messageId": number, "isCreatedByUser": number % 2 == 0, "text": str(number)}
        messages = [message | {"children": messages}]
    messages[0]["files"] = [{"filename": "a.txt", "text": "words"}]
    (chat,), notes = read({"options": {"promptPrefix": "Be brief"}, "messages": messages})
    assert [message.text for message in chat.messages] == list(map(str, range(300)))
    assert (chat.settings.system_prompt, chat.messages[0].attachments[0].text, notes) == (
        "Be brief",
        "words",
        [],
    )


@pytest.mark.parametrize(
    "content",
    [f"{session('A')}\n{session('B')}", zipped({"a.jsonl": session("A"), "b.jsonl": session("B")})],
    ids=["one file", "a zip"],
)
def test_several_llama_cpp_sessions(read, content):
    chats, notes = read(content)
    assert [(chat.title, len(chat.messages)) for chat in chats] == [("A", 2), ("B", 2)]
    assert notes == ["Left out: 2 tool calls."]


def test_a_damaged_session_line_does_not_join_two_chats(read):
    chats, notes = read(f"{session('A')}\n{session('B')[1:]}")
    assert [len(chat.tree) for chat in chats] == [2, 2]
    assert notes[1].startswith("Skipped line 4")


def test_a_services_zip_inside_a_zip(read):
    inner = zipped({"conversations.json": json.dumps([QUESTION]), "user.json": "{}"})
    others = {"report.html": "<p>", "Activity/Files__1.zip": zipped({"a.txt": "User: Not a chat"})}
    (chat,), notes = read(zipped(others | {"Activity/Conversations__1.zip": inner}))
    assert (chat.messages[0].text, notes) == ("Hi", [])


def test_what_else_is_in_a_zip_is_named_or_counted(read):
    members = {
        "a.txt": "User: Hi",
        "b.txt": "Dear diary",
        "c.pdf": "",
        "d.zip": "cut",
        "__MACOSX/._a.txt": "",
    }
    assert read(zipped(members))[1] == [
        "Left out: 1 file.",
        "Skipped b.txt: it holds no chat.",
        "Skipped d.zip: it could not be unpacked.",
    ]


def test_zips_in_a_zip_share_its_limit(read):
    inner = zipped({"a.txt": " " * 60_000_000})
    with refused("unpacks to 60 MB"):
        read(zipped({"1.zip": inner, "2.zip": inner}))
