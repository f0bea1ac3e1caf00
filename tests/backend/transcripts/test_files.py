import json
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from backend import Chat, Settings
from backend.storage.store import Store
from backend.transcripts import caesura_json, markdown
from backend.transcripts.files import file_stem, open_transcript, save_transcript
from tests.support.chats import chats
from tests.support.errors import refused
from tests.support.scripted import ScriptedModel, answer


@pytest.fixture
def chat():
    chat = Chat()
    answer(ScriptedModel("Use `List<int>`, not <b>this</b> 終"), "Hi *there*", chat)
    return chat


@given(chats())
def test_json_keeps_everything(chat):
    assert caesura_json.read(caesura_json.write([chat]), "file") == [chat]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_json_saved_again_by_an_editor(tmp_path, chat, encoding):
    (tmp_path / "a.json").write_bytes(
        ("\n" + caesura_json.write([chat])).replace("\n", "\r\n").encode(encoding)
    )
    assert open_transcript(tmp_path / "a.json") == [chat]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda document: document.update(version=2), "newer Caesura"),
        (lambda document: document.pop("format"), "not a Caesura transcript"),
        (lambda document: document.update(chats=[]), "holds no chat"),
        (lambda document: document["chats"][0]["tree"].reverse(), "before its parent"),
        (lambda document: document["chats"][0].update(current_id="x"), "is missing"),
        (lambda document: document["chats"][0]["tree"][0].update(text=1), r"tree\[0\].text"),
        (lambda document: document["chats"][0]["settings"].update(top_p=7), "Top-p"),
        (lambda document: document["chats"][0].update(tre=[]), "tre"),
    ],
)
def test_damaged_json_is_refused(chat, spoil, cause):
    document = json.loads(caesura_json.write([chat]))
    spoil(document)
    with refused(cause):
        caesura_json.read(json.dumps(document), "file")


@pytest.mark.parametrize("text", ["", "# Markdown", "[" * 100_000], ids=range(3))
def test_what_is_not_json(text):
    with refused("not valid JSON"):
        caesura_json.read(text, "file")


def test_markdown(chat):
    assert markdown.write(chat) == (
        "# Hi \\*there\\*\n\n## User\n\n> Hi *there*\n\n## Assistant\n\n"
        "> Use `List<int>`, not \\<b>this\\</b> 終\n\n*test/scripted · End of turn*\n"
    )


@given(
    st.lists(
        st.sampled_from(["\n", "\r", "## User", "```", "`", "<script>", "![a](b)", "\\", "|", "-|-", "\t"])
    )
)
def test_a_message_stays_text_in_markdown(parts):
    chat = Chat()
    chat.add("user", "".join(parts))
    chat.add("assistant", "".join(parts))
    parser, text = MarkdownIt().enable("table"), markdown.write(chat)
    assert [
        token.tag for token in parser.parse(text) if token.type == "heading_open" and not token.level
    ] == ["h1", "h2", "h2"]
    assert "<script" not in parser.render(text)
    assert "<img" not in parser.render(text)


def test_a_failed_save_leaves_nothing_behind(tmp_path, chat):
    (tmp_path / "taken").mkdir()
    with refused("could not be written"):
        save_transcript(chat, tmp_path / "taken", as_json=True)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.mark.parametrize(("title", "stem"), [("a/b: c?", "a b c"), ("..", "Chat"), ("NUL", "Chat NUL")])
def test_file_names(title, stem):
    assert file_stem(title) == stem


def test_absent_fields_take_their_defaults_and_can_be_stored():
    plain = {"settings": {"stops": ["a"]}, "tree": [{"role": "User", "text": "Hi", "reasoning": None}]}
    [chat] = caesura_json.read(
        json.dumps({"format": "caesura-chats", "version": 1, "chats": [plain]}), "file"
    )
    with closing(Store(None)) as store:
        store.save(chat)
        assert store.load(chat.id) == chat
    assert ([message.text for message in chat.messages], chat.settings) == (["Hi"], Settings(stops=["a"]))


def test_replies_share_one_copy_of_their_settings():
    chat, model = Chat(settings=Settings(system_prompt="Be brief")), ScriptedModel("ok")
    for _ in range(5):
        answer(model, "Hi", chat)
    assert caesura_json.write([chat]).count("Be brief") == 2  # the chat's, and the replies'


def test_version_1_is_read_and_written_unchanged():
    path = Path(__file__).parent / "version-1.json"
    assert json.loads(caesura_json.write(open_transcript(path))) == json.loads(path.read_bytes())
