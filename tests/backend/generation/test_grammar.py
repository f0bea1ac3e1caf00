import pytest

from backend import Chat, Finished, FinishReason
from backend.generation.grammar import grammar_for
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import CHATML, byte_tokenizer

BRACKETS = CHATML + "{# the model writes [THINK]...[/THINK] #}"


@pytest.mark.parametrize(
    ("template", "control_tokens", "opening"),
    [
        ("{{ content.split('</think>')[-1] }}", [], "<think>"),
        (BRACKETS, ["<think>"], "[THINK]"),
        (CHATML, ["<s>", "<thought>"], "<thought>"),
        ("", [], "<think>"),
    ],
)
def test_a_models_tags_come_from_its_template_or_else_its_tokens(template, control_tokens, opening):
    assert grammar_for(template, control_tokens).reasoning.opening == opening


def test_other_known_tags_are_read_all_the_same():
    message = answer(ScriptedModel("<thinking>hm</thinking>Yes", tokenizer=byte_tokenizer(BRACKETS)))
    assert (message.reasoning, message.text) == ("hm", "Yes")


def test_stored_reasoning_is_given_back_in_the_models_own_tags():
    chat = Chat()
    chat.add("user", "Hi")
    message = chat.add("assistant", "Ye")
    message.reasoning = "hm"
    message.ending = Finished(reason=FinishReason.LENGTH)

    model = ScriptedModel("s", tokenizer=byte_tokenizer(BRACKETS))
    list(model.resume(chat))
    assert model.engine.last_prompt.endswith("assistant\n[THINK]\nhm[/THINK]\n\nYe")
    assert message.text == "Yes"
