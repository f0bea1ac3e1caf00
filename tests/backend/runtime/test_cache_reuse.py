"""How many tokens the engine reads, with a cache that can be cropped and with one that only has marks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from backend import Chat, PromptProgress, Settings, load_model
from tests.support.kinds import save_kind
from tests.support.scripted import Pause, ScriptedEngine, ScriptedModel, answer
from tests.support.tokenizers import CHATML, byte_tokenizer

LONG = "walrus " * 100
OPENS_REASONING = CHATML.replace("assistant\n{% endif", "assistant\n<think>\n{% endif")
AFTER_MESSAGE = "<|im_end|>\n<|im_start|>assistant\n"


@pytest.fixture(params=[True, False], ids=["croppable", "marks only"])
def scripted(request):
    return partial(ScriptedModel, can_crop=request.param)


def size(model, text):
    return len(model.engine.vocabulary.encode(text))


def next_turn(text):
    return f"<|im_end|>\n<|im_start|>user\n{text}{AFTER_MESSAGE}"


def read_for(model, reply):
    """Runs the reply, and gives what the engine read before its first token."""
    before = model.engine.tokens_read
    counts = [model.engine.tokens_read - before for event in reply if isinstance(event, PromptProgress)]
    assert reply.message.ending.error is None
    return counts[-1]


def read_ahead(model, chat, draft):
    chat.draft = draft
    before = model.engine.tokens_read
    list(model.read_ahead(chat))
    return model.engine.tokens_read - before


def begun(model, **settings):
    chat = Chat(settings=Settings(**settings))
    answer(model, LONG, chat)
    return chat


def test_a_next_turn_reads_only_itself(scripted):
    model = scripted("Yes.")
    chat = begun(model)
    for question in ("And?", "Why?"):
        assert read_for(model, model.reply(chat, question)) == size(model, next_turn(question))


@pytest.mark.parametrize(
    ("template", "script"), [(CHATML, "<think>hm</think>Yes."), (OPENS_REASONING, "hm</think>Yes.")]
)
def test_a_turn_after_reasoning_reads_from_the_last_answer_on(scripted, template, script):
    model = scripted(script, tokenizer=byte_tokenizer(template))
    chat = begun(model)
    assert read_for(model, model.reply(chat, "And?")) <= size(model, f"Yes.{next_turn('And?')}<think>\n")


def test_a_turn_after_a_keyword_reads_only_itself(scripted):
    model = scripted("Yes. STOP no")
    chat = begun(model, stops=["stop"])
    assert read_for(model, model.reply(chat, "And?")) == size(model, next_turn("And?"))


def test_retry_reads_one_token(scripted):
    model = scripted("Yes.")
    chat = begun(model)
    assert [read_for(model, model.reply(chat)) for _ in range(2)] == [1, 1]


def test_an_edit_reads_from_the_edited_message_on(scripted):
    model = scripted("Yes.")
    chat = begun(model)
    answer(model, "Two", chat)
    answer(model, "Three", chat)
    chat.rewind(chat.messages[2])
    assert read_for(model, model.reply(chat, "Second")) == size(model, "Second" + AFTER_MESSAGE)


@pytest.mark.parametrize("ending", [{"max_tokens": 5}, {"stops": ["two"]}])
def test_continue_reads_one_token_and_so_does_a_retry_after_it(scripted, ending):
    model = scripted("one two three", "more")
    chat = begun(model, **ending)
    assert read_for(model, model.resume(chat)) == 1
    assert read_for(model, model.reply(chat)) == 1


def test_continue_reads_one_token_after_a_cancel_in_mid_step(scripted):
    pause = Pause()
    model = scripted(["one ", pause, "two"], "more")
    chat = Chat()
    reply = model.reply(chat, LONG)
    with ThreadPoolExecutor(1) as pool:
        events = pool.submit(list, reply)
        assert pause.reached.wait(60)
        reply.cancel()
        pause.set()
        assert events.result(60)[-1].reason == "cancelled"
    assert read_for(model, model.resume(chat)) == 1


def test_reading_ahead_follows_the_typing_and_leaves_one_token(scripted):
    model = scripted("Yes.")
    chat = begun(model)
    assert read_ahead(model, chat, LONG) == size(model, next_turn(LONG)) - 1
    assert read_ahead(model, chat, LONG + "and") == size(model, "and" + AFTER_MESSAGE) - 1
    assert read_ahead(model, chat, "Hm") == size(model, "Hm" + AFTER_MESSAGE) - 1
    assert read_for(model, model.reply(chat, "Hm")) == 1
    assert read_for(model, model.reply(chat)) == 1


def test_an_engine_that_keeps_no_marks_does_not_read_ahead():
    model = ScriptedModel("Yes.", can_crop=False)
    model.engine.keeps_marks = False
    assert read_ahead(model, begun(model), "And?") == 0


def test_the_inspector_reads_only_the_reply(scripted):
    model = scripted("Yes.")
    chat = begun(model)
    before = model.engine.tokens_read
    *_, inspection = model.inspect(chat)
    assert model.engine.tokens_read - before == len(inspection.tokens) == size(model, "Yes.")


def test_a_return_to_another_chat_reads_only_the_new_turn(scripted):
    model = scripted("Yes.")
    chats = [begun(model, system_prompt=name) for name in "ABC"]
    for chat in chats:
        assert read_for(model, model.reply(chat, "And?")) == size(model, next_turn("And?"))
    for chat in chats:
        assert read_for(model, model.reply(chat)) == 1


@pytest.mark.parametrize("kind", ["lfm2", "qwen3_5_text"])
def test_a_real_recurrent_cache_serves_retry_continue_and_a_return(kind, tmp_path):
    model = load_model(save_kind(tmp_path, kind), int8=False)
    assert not model.scheduler.engine.can_crop

    def unread(reply):
        return {event.total for event in reply if isinstance(event, PromptProgress)}

    chat = Chat(settings=Settings(temperature=0, max_tokens=6))
    first = answer(model, "walrus " * 10, chat).text
    assert unread(model.resume(chat)) == {1}
    answer(model, "Hi", max_tokens=2)
    assert unread(model.reply(chat)) == {1}
    assert chat.messages[-1].text == first


class WrongDrafts(ScriptedEngine):
    """Copies its own cache with a slip now and then, so that drafts are made and some of them fail."""

    def logits(self):
        logits = super().logits() * 0
        place = len(self.tokens)
        is_slip = place % 23 == 0 or place < len(LONG)
        logits[self.vocabulary.encode("#")[0] if is_slip else self.tokens[place % 70 + 20]] = 100
        return logits

    def extend_scoring_each(self, tokens):
        return [self.extend([token]) for token in tokens]


def test_a_wrong_draft_does_not_make_it_read_the_chat_again(scripted):
    model = scripted("", engine_class=WrongDrafts)
    ending = answer(model, LONG, max_tokens=100).ending
    assert ending.reason == "length"
    assert ending.reply_tokens < model.engine.tokens_read - ending.prompt_tokens < 4 * ending.reply_tokens


def test_a_prompt_is_read_in_whole_steps_where_marks_cost_nothing():
    model = ScriptedModel("Yes.")
    model.engine.prompt_step = 300
    progress = [event for event in model.reply(Chat(), LONG) if isinstance(event, PromptProgress)]
    assert [event.done for event in progress] == [0, 300, 600, progress[0].total]


def test_a_real_model_comes_back_to_a_chat_with_the_same_reply(smol):
    chat = Chat(settings=Settings(temperature=0, max_tokens=8))
    first = answer(smol, "Remember the word walrus. Which word was it?", chat).text
    answer(smol, "Hi", Chat(settings=replace(chat.settings, system_prompt="Be brief.")))
    retry = smol.reply(chat)
    assert {event.total for event in retry if isinstance(event, PromptProgress)} == {1}
    assert retry.message.text == first
