"""What a server is sent of pictures, pins, the note and the summary."""

import json

import pytest

from backend import Chat, FinishReason, load_model
from backend.chat.chat import Summary
from backend.chat.parts import Image
from backend.remote.listed_models import entries_in, may_see
from tests.support.errors import refused
from tests.support.pictures import RED_PNG, as_base64, as_data_url

RED = Image("red.png", "image/png", RED_PNG)
RED_PART = {"type": "image_url", "image_url": {"url": as_data_url(RED_PNG)}}
TOO_LONG = 400, {"error": {"message": "No room", "code": "context_length_exceeded"}}
# As llama-server, vLLM, OpenAI and Ollama word it.
NO_PICTURES = [
    (500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
    (400, "large is not a multimodal model"),
    (400, "At most 0 image(s) may be provided in one prompt."),
    (400, "Invalid content type. image_url is only supported by certain models."),
    (500, "this model is missing data required for image input"),
]


def ending_of(model, chat, text, **options):
    return list(model.reply(chat, text, **options))[-1]


def chat_about_a_picture():
    chat = Chat()
    chat.add("user", "What is it?", images=(RED,))
    chat.add("assistant", "Red.")
    return chat


def test_pictures_go_as_data_urls_before_the_text(server):
    server.scripts.append(["The same."])
    model = load_model(server.name)
    chat = chat_about_a_picture()
    ending_of(model, chat, None, attachments=[RED])
    assert [message["content"] for message in server.bodies[0]["messages"]] == [
        [RED_PART, {"type": "text", "text": "What is it?"}],
        "Red.",
        [RED_PART],
    ]
    shown, _ = model.prompt_of(chat)
    assert "data:image/png;base64,…" in shown and as_base64(RED_PNG) not in shown


def test_the_list_tells_which_models_do_not_see():
    llama = [{"id": name, "owned_by": "llamacpp"} for name in ("text", "sees")]
    others = [
        {"id": "routed", "architecture": {"input_modalities": ["text"]}},
        {"id": "flagged", "capabilities": {"vision": False}},
        {"id": "silent", "capabilities": None},
    ]
    second_list = [
        {"model": "text", "capabilities": ["completion"]},
        {"model": "sees", "capabilities": ["completion", "multimodal"]},
        None,
    ]
    entries = entries_in({"data": llama + others, "models": second_list})
    assert [entry["id"] for entry in entries if may_see(entry)] == ["sees", "silent"]


@pytest.mark.parametrize("raw", [False, True])
def test_a_picture_that_cannot_be_sent_is_refused_and_an_earlier_one_is_named(server, raw):
    server.listed = {} if raw else {"capabilities": {"vision": False}}
    server.scripts.append(["Yes."])
    model = load_model(server.name)
    chat = chat_about_a_picture()
    with refused("raw prompt" if raw else "cannot see pictures"):
        model.reply(chat, "And this?", attachments=[RED], raw=raw)
    ending_of(model, chat, "Sure?", raw=raw)
    [body] = map(json.dumps, server.bodies)
    assert "not shown: red.png" in body and "base64" not in body


@pytest.mark.parametrize(("status", "words"), NO_PICTURES)
def test_a_chat_goes_on_after_the_server_has_refused_its_picture(server, status, words):
    refusal = status, {"error": {"message": words}}
    server.scripts += [refusal, refusal, ["Hello."]]
    model = load_model(server.name)
    chat = Chat()
    assert "choose a model that sees" in ending_of(model, chat, "Look", attachments=[RED]).error
    assert ending_of(model, chat, "Then just say hello").reason is FinishReason.END_OF_TURN
    assert "not shown: red.png" in server.bodies[-1]["messages"][0]["content"]


def long_chat():
    """It has about twice the server's context."""
    chat = Chat(note="I am vegan.")
    for number in range(10):
        chat.add("user", f"Question {number}. " + "word " * 600)
        chat.add("assistant", f"Answer {number}.")
    chat.pinned_ids = (chat.tree[1].id,)
    chat.summary = Summary(text="We planned a menu.", last_message_id=chat.tree[7].id)
    return chat


def test_pins_the_note_and_the_summary_are_sent_however_deep_the_cut(server):
    server.scripts += [TOO_LONG, ["Soup."]]
    ending = ending_of(load_model(server.name), long_chat(), "And now?")
    first, second = (json.dumps(body["messages"]) for body in server.bodies)
    assert len(second) < len(first)
    for sent in (first, second):
        assert all(words in sent for words in ("I am vegan.", "Answer 0.", "We planned a menu.", "And now?"))
        assert "Question 0." not in sent and "Answer 1." not in sent
    assert (ending.kept_messages, ending.used_summary) == ((1,), True)


def test_pins_that_leave_no_room_are_named_as_the_cause(server):
    server.scripts += [TOO_LONG] * 10
    assert (
        "unpin a message or shorten the note." in ending_of(load_model(server.name), long_chat(), "?").error
    )
