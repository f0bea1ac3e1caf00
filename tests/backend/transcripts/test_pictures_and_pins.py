"""Pictures, pins, the note, the summary and passages in exports and imports."""

import json
import re
import zipfile
from contextlib import closing
from copy import deepcopy
from io import BytesIO

import pytest

from backend import Chat
from backend.chat import editing
from backend.chat.chat import Summary
from backend.chat.parts import Attachment, Image
from backend.documents.pictures import read_picture
from backend.importing import import_files
from backend.storage.store import Store
from backend.transcripts.writing import FORMATS, save
from tests.support.chats import chat_with_pictures_and_pins
from tests.support.errors import refused
from tests.support.pictures import (
    PLACE,
    RED_PNG,
    as_base64,
    as_data_url,
    phone_photo,
    pixels_of,
    png_that_claims,
)

PHOTO_URL = as_data_url(phone_photo(), "image/jpeg")


def written(suffix, chat):
    return "".join(FORMATS[suffix].write([chat]))


def chat_with(*images):
    chat = Chat()
    chat.add("user", "Look", images=images)
    return chat


def assert_is_the_photo_made_safe(image):
    assert pixels_of(image).size == (40, 60)
    assert PLACE.encode() not in image.data


@pytest.mark.parametrize("suffix", ["json", "html", "md", "jsonl"])
def test_pictures_come_back_byte_for_byte(read, suffix):
    photo = read_picture(phone_photo(), "photo.jpg").image
    chat = chat_with(photo, Image('"><b>](x).png', "image/png", RED_PNG))
    chat.add("assistant", "Nice", images=(photo,))
    chat.add("user", images=(photo,))
    [back], notes = read(written(suffix, chat))

    def contents(chat):
        return [(message.text, [image.data for image in message.images]) for message in chat.messages]

    assert (contents(back), notes) == (contents(chat), [])
    if suffix != "jsonl":
        assert back.messages[0].images == chat.messages[0].images


def test_a_page_shows_its_pictures_and_can_fetch_nothing():
    hostile = 'x" onerror="alert(1)'
    chat = chat_with(Image(hostile, "image/png", RED_PNG), Image("b", hostile, RED_PNG))
    chat.add("assistant", "![a](https://example.com/a.png) <img src='x'>")
    page = written("html", chat)
    assert re.findall('<img src="([^"]*)" alt="[^"]*">', page) == [
        as_data_url(RED_PNG),
        as_data_url(RED_PNG, "application/octet-stream"),
    ]
    assert page.count("<img") == 2 and ' onerror="' not in page
    assert "default-src 'none'; style-src 'unsafe-inline'; img-src data:\"" in page


def test_json_holds_a_picture_or_a_long_document_once_however_often_it_was_sent(read):
    chat = Chat()
    question = chat.add("user", "1", (Attachment("a.txt", "unique" + "." * 10_000),))
    editing.edit(chat, question, "2", keep_later=False)
    question = chat.add("user", "3", images=(Image("a.png", "image/png", RED_PNG),))
    editing.edit(chat, question, "4", keep_later=False)
    text = written("json", chat)
    assert (text.count("unique"), text.count(as_base64(RED_PNG))) == (1, 1)
    assert read(text) == ([chat], [])
    with refused("does not hold"):
        read(text.replace('"part": 0', '"part": 1'))


@pytest.mark.parametrize("suffix", ["html", "md", "txt"])
def test_a_document_shows_and_gives_back_pins_note_and_summary(read, suffix):
    text = written(suffix, chat_with_pictures_and_pins())
    assert "given only 1 passage of manual.pdf, from page 2." in text
    assert "given nothing of receipt.txt" in text
    [chat], [note] = read(text)
    question, reply, *_ = chat.messages
    assert (chat.note, chat.pinned_ids) == ("I ride in winter.", (question.id,))
    assert chat.summary == Summary(text="The chain needs oil.", last_message_id=reply.id)
    assert "1 passage list" in note


def user_says(*parts, **fields):
    return [{"role": "user", "content": [*parts, "Look"], **fields}]


OTHER_APPS = {
    "OpenAI": user_says({"type": "image_url", "image_url": {"url": PHOTO_URL}}),
    "Responses": user_says({"type": "input_image", "image_url": PHOTO_URL}),
    "Anthropic": user_says({"type": "image", "source": {"type": "base64", "data": as_base64(phone_photo())}}),
    "Gemini": user_says({"inlineData": {"mimeType": "image/jpeg", "data": as_base64(phone_photo())}}),
    "AI SDK": user_says({"type": "file", "mediaType": "image/jpeg", "url": PHOTO_URL}),
    "Ollama": user_says(images=[as_base64(phone_photo())]),
    "Open WebUI": {"chat": {"messages": user_says(files=[{"type": "image", "url": PHOTO_URL}])}},
    "llama.cpp": {"conv": {}, "messages": user_says(extra=[{"type": "IMAGE", "base64Url": PHOTO_URL}])},
    "SillyTavern": [{"name": "Ann", "is_user": True, "mes": "Look", "extra": {"image": PHOTO_URL}}],
}


@pytest.mark.parametrize("app", OTHER_APPS)
def test_an_embedded_picture_is_read_as_an_attached_one_is(read, app):
    [chat], notes = read(OTHER_APPS[app])
    [message] = chat.messages
    assert (message.text, notes) == ("Look", [])
    assert_is_the_photo_made_safe(*message.images)


def test_chatgpts_pictures_come_from_its_zip(read):
    pointers = ["sediment://file_00a1", "file-service://file-B2", "file-service://file-gone"]
    parts = [{"content_type": "image_asset_pointer", "asset_pointer": pointer} for pointer in pointers]
    message = {"author": {"role": "user"}, "content": {"content_type": "multimodal_text", "parts": parts}}
    export = BytesIO()
    with zipfile.ZipFile(export, "w") as archive:
        archive.writestr("conversations.json", json.dumps([{"mapping": {"1": {"message": message}}}]))
        archive.writestr("user-1/file_00a1-sanitized.jpeg", phone_photo())
        archive.writestr("file-B2-red.png", RED_PNG)
    [chat], notes = read(export.getvalue())
    photo, red = chat.messages[0].images
    assert_is_the_photo_made_safe(photo)
    assert (red.data, notes) == (RED_PNG, ["Left out: 1 image."])


def test_a_path_in_an_export_is_not_followed(read, tmp_path):
    path = tmp_path / "private.png"
    path.write_bytes(RED_PNG)
    [chat], notes = read(user_says({"type": "image_url", "image_url": path.as_uri()}, images=[str(path)]))
    assert (chat.messages[0].images, notes) == ((), ["Left out: 2 images."])


def test_chats_that_differ_only_in_their_pictures_stay_apart(read):
    [first], _ = read(OTHER_APPS["OpenAI"])
    [second], _ = read(user_says(images=[as_base64(RED_PNG)]))
    assert first.id != second.id


@pytest.mark.parametrize("suffix", ["json", "html", "md", "jsonl", "db"])
def test_a_file_that_looks_like_ours_is_not_trusted(tmp_path, suffix):
    bomb = Image("bomb.png", "image/png", png_that_claims(30_000, 30_000))
    chat = chat_with(bomb, Image("photo.png", "image/png", phone_photo()))
    chat.draft_images = (bomb,)
    path = tmp_path / f"chat.{suffix}"
    if suffix == "db":
        with closing(Store(path)) as other:
            other.save(chat)
    else:
        save([chat], path, suffix)

    with closing(Store(None)) as store:
        outcome = import_files(store, [path])
        imported = store.load(outcome.latest_id)
    assert (outcome.notes, imported.draft_images) == (["Left out: 1 unreadable or oversized image."], ())
    assert_is_the_photo_made_safe(*imported.messages[0].images)


def test_pins_and_the_summary_follow_a_message_that_is_merged_under_a_new_id(tmp_path):
    ours = Chat()
    ours.add("user", "Hi")
    ours.add("assistant", "Hello")
    theirs = deepcopy(ours)
    changed = theirs.messages[-1]
    changed.text = "Good day"
    theirs.pinned_ids = tuple(message.id for message in theirs.messages)
    theirs.summary = Summary(text="Greetings", last_message_id=changed.id)
    theirs.note = "Be brief."
    ours.note = "Be kind."
    save([theirs], tmp_path / "theirs.json", "json")

    with closing(Store(None)) as store:
        store.save(ours)
        import_files(store, [tmp_path / "theirs.json"] * 2)
        merged = store.load(ours.id)
    added = merged.tree[-1]
    assert (added.text, len(merged.tree), merged.note) == ("Good day", 3, "Be kind.")
    assert (merged.pinned_ids, merged.summary.last_message_id) == ((added.id,), added.id)
