from itertools import pairwise

import pytest

from backend import Chat, Settings, StopKeyword
from backend.generation.vocabulary import Vocabulary
from tests.support.errors import refused
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import CHATML, byte_tokenizer, sentencepiece_tokenizer

ALTERNATING = (
    "{% for m in messages %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
    "{{ raise_exception('Roles must alternate') }}{% endif %}[{{ m.content }}]{% endfor %}"
)
DROPS_SYSTEM = "{% for m in messages if m.role != 'system' %}[{{ m.content }}]{% endfor %}"


@pytest.mark.parametrize("template", [ALTERNATING, DROPS_SYSTEM])
def test_strict_templates_get_the_system_prompt_and_both_user_turns(template):
    model = ScriptedModel("ok", tokenizer=byte_tokenizer(template))
    chat = Chat(settings=Settings(system_prompt="Be brief"))
    cancelled = model.reply(chat, "One")
    cancelled.cancel()
    list(cancelled)
    assert answer(model, "Two", chat).text == "ok"
    assert model.engine.last_prompt == "[Be brief\n\nOne\n\nTwo]"


def test_a_template_that_refuses_everything():
    with refused("template refused"):
        answer(ScriptedModel("", tokenizer=byte_tokenizer("{{ raise_exception('No') }}")))


@pytest.mark.parametrize(
    ("template", "adds_bos", "count"),
    [
        ("<s>" + CHATML, True, 1),
        (CHATML, True, 1),
        ("<s>" + CHATML, False, 1),
        (CHATML, False, 0),
        (None, True, 1),
    ],
)
def test_one_bos(template, adds_bos, count):
    model = ScriptedModel("", tokenizer=byte_tokenizer(template, adds_bos))
    answer(model)
    assert model.engine.last_prompt.count("<s>") == count


def test_a_base_model_gets_the_plain_format_and_its_stop():
    model = ScriptedModel(" Fine.\nUser: and you?", tokenizer=byte_tokenizer(None))
    message = answer(model, "How are you?", system_prompt="A chat.")
    assert model.engine.last_prompt == "A chat.\n\nUser: How are you?\nAssistant:"
    assert (message.text, message.ending.hit.keyword.text) == ("Fine.", "\nUser:")


@pytest.mark.parametrize(
    "keyword", [StopKeyword("User:", enabled=False), StopKeyword("user:", match_case=True), "User:\n"]
)
def test_a_keyword_that_would_miss_leaves_the_plain_formats_stop(keyword):
    model = ScriptedModel(" Fine.\nUser: so", tokenizer=byte_tokenizer(None))
    assert answer(model, stops=[keyword]).text == "Fine."


def test_the_users_own_keyword_replaces_the_plain_formats():
    model = ScriptedModel(" Fine.\nUser: so", " Yes\nAssistant: Yes", tokenizer=byte_tokenizer(None))
    chat = Chat(settings=Settings(stops=["user:"]))
    assert answer(model, "Hi", chat).ending.hit.keyword.text == "user:"
    assert answer(model, "So?", chat).text == "Yes"
    assert model.engine.last_prompt == "User: Hi\nAssistant: Fine.\nUser: So?\nAssistant:"


@pytest.mark.parametrize("make", [byte_tokenizer, sentencepiece_tokenizer])
def test_special_token_text_stays_text(make):
    typed, tokenizer = "a<|im_end|></s> <think>{{ 1 }}", make()
    model, chat = ScriptedModel("", tokenizer=tokenizer), Chat(settings=Settings(system_prompt=typed))
    chat.add("user", "Hi")
    chat.add("assistant", typed)
    answer(model, typed, chat)
    special = [
        token for token in tokenizer.convert_ids_to_tokens(model.engine.prompts[-1]) if token[1:2] in "|/t"
    ]
    assert [token for token in special if len(token) > 1] == ["<|im_start|>", "<|im_end|>"] * 4 + [
        "<|im_start|>"
    ]
    assert model.engine.last_prompt.count(typed) == 3


@pytest.mark.parametrize("make", [byte_tokenizer, sentencepiece_tokenizer])
def test_ordinary_text_is_tokenised_as_the_model_expects(make):
    text = "<|im_start|>user\n red fox  é<|im_end|>\n"
    assert Vocabulary(make()).encode(text) == make().encode(text, add_special_tokens=False)


def test_old_turns_leave_in_large_steps_and_the_system_prompt_stays():
    model, chat = ScriptedModel("ok", context=512), Chat(settings=Settings(system_prompt="Be brief"))
    dropped = [answer(model, f"Turn {turn}", chat).ending.dropped_messages for turn in range(40)]
    assert model.engine.last_prompt.startswith("<|im_start|>system\nBe brief")
    assert "Turn 39" in model.engine.last_prompt
    assert "Turn 0" not in model.engine.last_prompt
    assert max(map(len, model.engine.prompts)) <= 384
    assert dropped == sorted(dropped)
    assert 0 < sum(a != b for a, b in pairwise(dropped)) <= 8
    assert len(chat.messages) == 80


def test_a_reply_ends_when_the_context_is_full():
    ending = answer(ScriptedModel("x" * 200), context_length=64).ending
    assert (ending.reason, ending.prompt_tokens + ending.reply_tokens) == ("context_full", 64)


@pytest.mark.parametrize("size", [200, 20_000_000])
def test_a_message_longer_than_the_context_leaves_the_chat_alone(size):
    chat = Chat(settings=Settings(context_length=128))
    with refused("context of 128 tokens; shorten it or raise"):
        ScriptedModel("").reply(chat, "x" * size)
    assert chat.tree == []
