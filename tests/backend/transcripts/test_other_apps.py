import io
import json
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import CaesuraError
from backend.transcripts import json_records, limits, reading
from backend.transcripts.times import moment
from tests.support.errors import refused

SECONDS = 1_700_000_000
WHEN = datetime.fromtimestamp(SECONDS, UTC)


def node(parent, role, content, **more):
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "create_time": SECONDS, "content": content} | more,
    }


def parts(*values):
    return {"content_type": "multimodal_text", "parts": list(values)}


def text(value):
    return [{"type": "text", "text": value}]


# The same chat in each: a question with an image, a discarded reply, and the chosen one with its reasoning.
CHATGPT = {
    "id": "c1",
    "title": "Title",
    "current_node": "new",
    "mapping": {
        "new": node("recap", "assistant", parts("New\ue200cite\ue202turn0\ue201")),
        "root": {"message": None, "parent": None},
        "q": node("root", "user", parts({"content_type": "image_asset_pointer"}, "Hi")),
        "old": node("q", "assistant", parts("Old")),
        "thought": node("q", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hm"}]}),
        "recap": node(
            "thought", "assistant", {"content_type": "reasoning_recap", "content": "For 2 seconds"}
        ),
    },
}
CLAUDE = {
    "uuid": "c2",
    "name": "Title",
    "chat_messages": [
        {
            "uuid": "q",
            "sender": "human",
            "created_at": "2023-11-14T22:13:20Z",
            "content": [*text("Hi"), {"type": "image"}],
        },
        {"uuid": "old", "parent_message_uuid": "q", "sender": "assistant", "text": "Old", "content": None},
        {
            "uuid": "new",
            "parent_message_uuid": "q",
            "sender": "assistant",
            "text": "Hm New",
            "content": [{"type": "thinking", "thinking": "Hm"}, *text("New")],
        },
    ],
}
DETAILS = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n&gt; Hm\n</details>\nNew'
OPEN_WEBUI = {
    "title": "Title",
    "chat": {
        "history": {
            "currentId": "new",
            "messages": {
                "q": {
                    "parentId": None,
                    "role": "user",
                    "content": "Hi",
                    "timestamp": SECONDS,
                    "files": [{"type": "image"}],
                },
                "new": {"parentId": "q", "role": "assistant", "content": DETAILS},
                "old": {
                    "parentId": "q",
                    "role": "assistant",
                    "output": [{"type": "message", "content": text("Old")}],
                },
            },
        }
    },
}
STEPS = [
    {"type": "contentBlock", "style": {"type": "thinking"}, "content": text("Hm")},
    {"type": "contentBlock", "content": text("\n\nNew")},
]
LM_STUDIO = {
    "name": "Title",
    "createdAt": SECONDS * 1000,
    "messages": [
        {"versions": [{"role": "user", "content": [*text("Hi"), {"type": "file", "fileType": "image"}]}]},
        {
            "versions": [
                {"role": "assistant", "steps": STEPS},
                {"role": "assistant", "content": text("Old")},
            ],
            "currentlySelected": 0,
        },
    ],
}
LLAMA_CPP = {
    "conv": {"id": "c3", "name": "Title", "currNode": 3},
    "messages": [
        {"id": 0, "type": "root", "role": "system", "content": "", "parent": -1},
        {
            "id": 1,
            "role": "user",
            "content": "Hi",
            "parent": 0,
            "timestamp": SECONDS * 1000,
            "extra": [{"type": "IMAGE"}],
        },
        {"id": 3, "role": "assistant", "content": "<think>Hm</think>New", "parent": 1},
        {"id": 2, "role": "assistant", "content": "Old", "parent": 1},
    ],
}
SILLYTAVERN = [
    {"user_name": "unused", "character_name": "Title", "chat_metadata": {}},
    {"is_user": True, "mes": "Hi", "send_date": SECONDS * 1000, "extra": {"image": "a.png"}},
    {
        "is_user": False,
        "mes": "New",
        "swipes": ["Unedited", "Old"],
        "swipe_id": 0,
        "extra": {"reasoning": "Hm"},
    },
]
LLAMA_CPP_SESSION = [
    {"type": "session", "harness": "llama.app", **LLAMA_CPP["conv"]},
    *({"type": "message", "message": {"convId": "c3"} | message} for message in LLAMA_CPP["messages"]),
]


def fragments(parent, seconds, **contents):
    listed = [{"type": kind, "content": content} for kind, content in contents.items()]
    files = [{"file_name": "a.png", "is_image": True}] if "REQUEST" in contents else []
    return {
        "parent": parent,
        "message": {"inserted_at": SECONDS + seconds, "fragments": listed, "files": files},
    }


DEEPSEEK = {
    "id": "c4",
    "title": "Title",
    "mapping": {
        "root": {"parent": None, "message": None},
        "1": fragments("root", 0, REQUEST="Hi"),
        "2": fragments("1", -2, RESPONSE="Old"),  # a reply can be dated before its question
        "3": fragments("1", -1, THINK="Hm", SEARCH=None, RESPONSE="New"),
    },
}


def libre(key, parent, **fields):
    is_user = "files" in fields
    return {
        "messageId": key,
        "parentMessageId": parent,
        "isCreatedByUser": is_user,
        "createdAt": SECONDS,
    } | fields


LIBRECHAT_QUESTION = libre("q", "00000000-0000", text="Hi", files=[{"type": "image/png"}])
LIBRECHAT_REPLIES = [
    libre("old", "q", text=":::thinking\nNo\n:::\nOld"),
    libre("new", "q", text="", content=[{"type": "think", "think": "Hm"}, None, *text({"value": "New"})]),
]
LIBRECHAT = {"conversationId": "c5", "title": "Title", "messages": [LIBRECHAT_QUESTION, *LIBRECHAT_REPLIES]}
LIBRECHAT_TREE = [LIBRECHAT_QUESTION | {"children": LIBRECHAT_REPLIES}]
SIMPLE = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]


def lines(records):
    return "".join(json.dumps(record) + "\n\n" for record in records)


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"export/{name}.json", content)
    return data.getvalue()


EXPORTS = {
    "chatgpt": [CHATGPT],
    "chatgpt zip": zipped(user="{}", conversations=json.dumps([CHATGPT]).encode("utf-16")),
    "claude": [CLAUDE],
    "open webui": [OPEN_WEBUI],
    "lm studio": json.dumps(LM_STUDIO, indent=2),
    "llama.cpp": LLAMA_CPP,
    "llama.cpp session": lines(LLAMA_CPP_SESSION),
    "deepseek": [DEEPSEEK],
    "librechat": LIBRECHAT,
    "librechat nested": LIBRECHAT | {"messages": LIBRECHAT_TREE},
    "librechat tree": {"title": "Title", "messagesTree": LIBRECHAT_TREE},
    "sillytavern": lines(SILLYTAVERN),
}


@pytest.mark.parametrize("app", EXPORTS)
def test_titles_times_branches_and_reasoning_are_kept(read, app):
    [chat], notes = read(EXPORTS[app])
    question, reply = chat.messages
    assert (chat.title, question.text, question.created) == ("Title", "Hi", WHEN)
    assert (reply.text, reply.reasoning, reply.can_continue) == ("New", "Hm", False)
    assert sorted(version.text for version in chat.alternatives(reply)) == ["New", "Old"]
    assert notes[0].startswith("Left out: 1 image")
    assert [message.id for message in read(EXPORTS[app])[0][0].tree] == [message.id for message in chat.tree]


@pytest.mark.parametrize(
    "content",
    [
        SIMPLE,
        [SIMPLE],
        lines(SIMPLE),
        lines([{"messages": SIMPLE}]),
        {
            "data": [
                {
                    "Messages": [
                        {"Role": " USER", "Content": text("Hi")},
                        {"role": "Assistant", "content": ["Yes"]},
                    ]
                }
            ]
        },
        [{"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}]}],
        [
            SIMPLE[0],
            {"role": "assistant", "content": None, "tool_calls": [{}]},
            {"role": "tool", "content": "4"},
            SIMPLE[1],
        ],
    ],
    ids=range(7),
)
def test_lists_of_messages(read, content):
    assert [[(m.role, m.text) for m in chat.messages] for chat in read(content)[0]] == [
        [("user", "Hi"), ("assistant", "Yes")]
    ]


@pytest.mark.parametrize(
    "value",
    [
        SECONDS,
        SECONDS * 1000,
        SECONDS * 10**6,
        f"{SECONDS}.0",
        "2023-11-14T23:13:20+01:00",
        "2023-11-14 22:13:20z",
    ],
)
def test_times(value):
    assert moment(value) == WHEN


def test_sillytaverns_own_ways_to_write_a_time():
    local = datetime(2024, 6, 5, 14, 56).astimezone()
    assert [
        moment("June 5, 2024 2:56pm"),
        moment("2024-6-5 @14h 56m 00s 12ms"),
        moment("soon"),
        moment(0),
    ] == [local, local, None, None]


def test_a_bad_record_is_named_and_the_rest_are_kept(read, monkeypatch):
    monkeypatch.setattr(json_records, "_CHUNK", 7)
    good = json.dumps({"messages": [{"role": "user", "content": 'a "]} \\'}]})
    odd_role = json.dumps({"messages": [{"role": "x", "content": "y"}]})
    cycle = json.dumps({"mapping": {"a": node("b", "user", parts("x")), "b": node("a", "user", parts("y"))}})
    chats, notes = read(f'[{good}, {{"a": oops}}, {cycle}, {odd_role}, {good}, {good[:30]}')
    assert [chat.messages[0].text for chat in chats] == ['a "]} \\'] * 2
    causes = [
        "2: it is not valid JSON",
        "3: its messages form a cycle",
        "4: a message has the unknown role",
        "6: the file breaks",
    ]
    assert all(note.startswith(f"Skipped record {cause}") for note, cause in zip(notes, causes, strict=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "as it is empty"),
        ("Dear diary", "holds no chat"),
        ("[" * 100_000, "nested over 800"),
        ({"mapping": {"a": node("a", "user", parts("x"))}}, "cycle"),
        (
            {"data_files": [{"filename": "projects-000.zip"}, {"filename": "conversations-000.zip"}]},
            "download conversations-000.zip from the link",
        ),
        (b"PK\x03\x04 cut short", "could not be unpacked"),
        (zipped(conversations=" " * 60_000_000), "unpacks to 60 MB"),
    ],
    ids=range(7),
)
def test_refusals(read, content, cause):
    with refused(cause):
        read(content)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with refused("over 2 GB"):
        list(reading.TranscriptReader(tmp_path / "big"))


ORIGINALS = [
    CHATGPT,
    CLAUDE,
    OPEN_WEBUI,
    LM_STUDIO,
    LLAMA_CPP,
    LLAMA_CPP_SESSION,
    DEEPSEEK,
    LIBRECHAT,
    SILLYTAVERN,
    SIMPLE,
]


@settings(max_examples=300)
@given(st.sampled_from(ORIGINALS), st.data())
def test_a_wrong_value_anywhere_is_read_or_refused_plainly(read, original, data):
    record = place = json.loads(json.dumps(original))
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (place[key] and isinstance(place[key], dict | list) and data.draw(st.integers(0, 5))):
            break
        place = place[key]
    place[key] = data.draw(st.sampled_from([None, 1e99, -1, True, "\ud800", [], [[1]], {}, {"a": 1}]))
    try:
        assert all(
            json.dumps(message.text, ensure_ascii=False).encode() for message in read(record)[0][0].tree
        )
    except CaesuraError as error:
        assert "holds no chat" in str(error)
