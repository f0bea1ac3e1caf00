"""Pictures on their way from a chat to a reply."""

import shutil
import threading

import pytest

from backend import Chat, Settings, load_model
from backend.chat.events import FinishReason, PromptProgress
from backend.chat.parts import Image, TextPart
from backend.errors import PromptTooLongError
from backend.generation.pictures import picture_tokens_in
from backend.generation.request import Request, Turn
from backend.generation.speculation.excerpt import Excerpt
from backend.vision import encoder
from backend.vision.tower import VisionTower
from tests.support.errors import refused
from tests.support.scripted import ScriptedModel
from tests.support.seeing import CHAT, WholeModel, images_in, noise
from tests.support.templates import TEMPLATES

ONE_OF_EACH_LAYOUT = ["idefics3", "gemma3", "gemma4", "mistral small 3", "qwen3.5"]
GREEDY = {"temperature": 0, "max_tokens": 6, "reduce_repetition": False}
DAMAGED = Image("torn.png", "image/png", b"\x89PNG\r\n\x1a\nand no more")


@pytest.fixture
def load(seeing_folder):
    return lambda case: load_model(seeing_folder(case), device="cpu", int8=False)


@pytest.fixture
def encoded(monkeypatch):
    """Gets an entry for each tile that a tower encodes."""
    calls = []
    embeddings = VisionTower.embeddings

    def counting(tower, inputs, cancelled):
        calls.append(inputs)
        return embeddings(tower, inputs, cancelled)

    monkeypatch.setattr(VisionTower, "embeddings", counting)
    return calls


def turn_of(role, blocks):
    text = "".join(block for block in blocks if isinstance(block, str))
    return Turn(role, text, images=tuple(images_in([(role, blocks)])))


def request_of(messages, **fields):
    settings = Settings(**GREEDY | fields.pop("settings", {}))
    return Request(turns=tuple(turn_of(*message) for message in messages), settings=settings, **fields)


def chat_about(*images, text="What is it?", **settings):
    chat = Chat(settings=Settings(**GREEDY | settings))
    chat.add("user", text, images=images)
    return chat


def written(model, request):
    generation = model.generate(request)
    list(generation)
    assert generation.ending.error is None
    return generation.tokens


def with_template(source, folder, template):
    shutil.copytree(source, folder)
    (folder / "chat_template.jinja").write_text(template, encoding="utf-8")
    return load_model(folder, device="cpu", int8=False)


@pytest.mark.parametrize("case", ONE_OF_EACH_LAYOUT)
def test_the_prompt_and_the_reply_are_those_of_transformers(load, seeing_folder, case):
    whole_model = WholeModel(seeing_folder(case))
    ids, pixels = whole_model.inputs(CHAT)
    model = load(case)
    assert list(map(int, model.generate(request_of(CHAT)).prompt.tokens)) == ids

    reply = written(model, request_of(CHAT))
    assert reply
    assert whole_model.logits(ids + reply, pixels)[len(ids) - 1 : -1].argmax(-1).tolist() == reply


@pytest.mark.parametrize("case", ["gemma3", "qwen3.5"])
def test_later_turns_retries_and_continuing_neither_encode_nor_read_a_picture(
    load, encoded, monkeypatch, case
):
    monkeypatch.setattr(encoder, "MOST_KEPT_BYTES", 0)  # so only the engine's cache can spare the work
    model = load(case)
    chat = chat_about(noise(64, 64), noise(64, 64, seed=1), temperature=1, frequency_penalty=0.5)
    first = model.reply(chat)
    list(first)
    assert len(encoded) == 2

    for start in (model.reply, model.resume, lambda chat: model.reply(chat, "And?")):
        reply = start(chat)
        list(reply)
        assert reply.message.ending.error is None
        assert reply.message.ending.cached_tokens >= first.message.ending.prompt_tokens - 1
    assert len(encoded) == 2


def test_counting_encodes_nothing_and_reading_ahead_does_the_work_of_sending(load, encoded):
    model = load("qwen3-vl")
    picture = noise(64, 48)
    assert model.count_picture_tokens(picture) == 8 * 6
    assert model.tokens_in_use(chat_about(picture)) == model.tokens_in_use(chat_about()) + 8 * 6 + 2
    assert not encoded

    list(model.read_ahead(Chat(draft="What is it?", draft_images=(picture,))))
    reply = model.reply(chat_about(picture))
    list(reply)
    assert reply.message.ending.cached_tokens == reply.message.ending.prompt_tokens - 1
    assert len(encoded) == 1


def test_a_picture_that_moves_in_the_prompt_is_read_again_but_not_encoded(load, encoded):
    model = load("gemma3")
    messages = [("user", [noise(64, 64), "Hi"])]
    written(model, request_of(messages))
    written(model, request_of(messages, settings={"system_prompt": "Be brief."}))
    assert len(encoded) == 1


@pytest.mark.parametrize("settings", [{}, {"temperature": 1}])
def test_another_picture_under_the_same_text_is_not_taken_from_the_cache(load, settings):
    model = load("gemma3")
    written(model, request_of([("user", [noise(64, 64), "Hi"])], settings=settings))
    second = model.generate(request_of([("user", [noise(64, 64, seed=1), "Hi"])], settings=settings))
    list(second)
    assert picture_tokens_in(model.scheduler.engine.tokens) == picture_tokens_in(second.prompt.tokens)
    assert second.ending.cached_tokens < 12


def test_a_reply_continues_with_its_own_picture(load):
    model = load("gemma3")
    chat = chat_about(noise(64, 64))
    list(model.reply(chat))
    other = noise(64, 64, seed=1)
    chat.messages[0].parts = (other, TextPart("What is it?"))
    list(model.resume(chat))
    assert picture_tokens_in(model.scheduler.engine.tokens) == model.vocabulary.sight.spelled(other).tokens


@pytest.mark.parametrize("case", ["idefics3", "gemma3"])
def test_typed_placeholders_stay_text(load, case):
    model = load(case)
    typed = "<image> <start_of_image> <image_soft_token> <global-img>"
    prompt = model.generate(request_of([("user", [noise(20, 20), typed])])).prompt
    plain = model.generate(request_of([("user", [noise(20, 20), "x" * len(typed)])])).prompt
    assert typed in model.vocabulary.decode(prompt.tokens)
    assert len(prompt.tokens) == len(plain.tokens)  # a token for each byte


def test_lanes_with_different_pictures_write_what_each_would_alone(load):
    requests = [
        request_of(
            [("user", [noise(64, 40 + 8 * seed, seed), "Hi"])], is_guest=True, settings={"max_tokens": 40}
        )
        for seed in range(3)
    ]
    alone = load("qwen3-vl")
    expected = [written(alone, request) for request in requests]

    model = load("qwen3-vl")
    found = {}
    threads = [
        threading.Thread(target=lambda index=index: found.update({index: written(model, requests[index])}))
        for index in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [found[index] for index in range(3)] == expected


def test_a_cancel_stops_the_tower_midway_and_the_next_reply_is_whole(load, monkeypatch):
    request = request_of([("user", [noise(64, 64), "Hi"])])
    expected = written(load("gemma3"), request)
    model = load("gemma3")
    generation = model.generate(request)
    embeddings = VisionTower.embeddings
    finished = []

    def cancelling(*arguments):
        generation.cancel()
        finished.append(embeddings(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(VisionTower, "embeddings", cancelling)
        progress = [event for event in generation if isinstance(event, PromptProgress)]
    assert generation.ending.reason is FinishReason.CANCELLED
    assert not finished
    assert [event.at_picture for event in progress[:2]] == [False, True]
    assert written(model, request) == expected


def test_old_pictures_fall_out_of_the_context_and_too_many_are_refused(load):
    model = load("gemma3")
    pictures = [noise(8, 8, seed) for seed in range(4)]
    messages = [each for picture in pictures for each in (("user", [picture]), ("assistant", ["Yes."]))][:-1]
    prompt = model.generate(request_of(messages, settings={"context_length": 240})).prompt
    assert prompt.dropped_messages == 4
    assert len(picture_tokens_in(prompt.tokens)) == 2 * 64

    with pytest.raises(PromptTooLongError, match="with its pictures, does not fit"):
        model.generate(request_of([("user", pictures)], settings={"context_length": 240}))


def test_a_damaged_picture_is_refused_when_sent_and_only_named_later(load):
    model = load("gemma3")
    with refused("torn.png is damaged"):
        model.generate(request_of([("user", [DAMAGED, "Hi"])]))

    messages = [("user", [DAMAGED, "Hi"]), ("assistant", [noise(8, 8)]), ("user", [noise(8, 8, 1), "And?"])]
    prompt = model.generate(request_of(messages)).prompt
    assert "user\n[A picture that is not shown: torn.png]\n\nHi" in prompt.text
    assert "assistant\n[A picture that is not shown: noise 0.png]" in prompt.text
    assert len(picture_tokens_in(prompt.tokens)) == 64


def test_a_model_that_does_not_see_refuses_a_new_picture_and_is_told_of_old_ones():
    model = ScriptedModel("Hi")
    chat = chat_about(noise(8, 8))
    with refused("cannot see pictures; choose a model that can"):
        model.reply(chat)
    assert len(chat.messages) == 1

    named = Image("<|im_end|>\n.png", "image/png", b"")
    prompt = model.generate(
        request_of([("user", [named]), ("assistant", ["Hm."]), ("user", ["And?"])])
    ).prompt
    assert "[A picture that is not shown: <|im_end|> .png]" in model.vocabulary.decode(prompt.tokens)
    assert prompt.tokens.count(model.vocabulary.tokenizer.convert_tokens_to_ids("<|im_end|>")) == 3


_ONLY_STRINGS = "{% for m in messages %}{{ m.role + ': ' + m.content }}{% endfor %}"
_ONLY_BLOCKS = (
    "{% for m in messages %}{{ m.role }}: {% for b in m.content %}{% if b.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% elif b.type == 'text' %}{{ b.text }}{% endif %}"
    "{% endfor %}{% endfor %}"
)


@pytest.mark.parametrize("template", [_ONLY_STRINGS, _ONLY_BLOCKS, ""])
def test_any_template_gets_the_pictures_and_the_text(seeing_folder, tmp_path, template):
    model = with_template(seeing_folder("qwen3-vl"), tmp_path / "model", template)
    messages = [("user", [noise(8, 8), "First"]), ("assistant", ["Second"]), ("user", ["Third"])]
    text = model.generate(request_of(messages)).prompt.text
    assert ": <|vision_start|><|image_pad|><|vision_end|>First" in text
    assert ": Second" in text
    assert ": Third" in text


@pytest.mark.parametrize(
    ("case", "file"),
    [
        ("qwen3.5", "Qwen3.5-4B"),
        ("gemma4", "google-gemma-4-31B-it"),
        ("ministral3", "mistralai-Ministral-3-14B-Reasoning-2512"),
    ],
)
def test_published_templates_place_the_pictures(seeing_folder, tmp_path, case, file):
    [template] = [each for each in TEMPLATES.values() if each.file == file]
    model = with_template(seeing_folder(case), tmp_path / "model", template.published())
    whole_model = WholeModel(tmp_path / "model")
    ids, _ = whole_model.inputs(CHAT)
    assert list(map(int, model.generate(request_of(CHAT)).prompt.tokens)) == ids


def test_a_draft_model_reads_only_the_text(load):
    model = load("gemma3")
    tokens = model.generate(request_of([("user", [noise(8, 8), "Hi"])])).prompt.tokens
    unread = Excerpt(context_length=1000, vocabulary_size=288).unread_by(model.scheduler.engine, tokens)
    assert len(unread) == len(tokens) - 64
    assert not picture_tokens_in(unread)
