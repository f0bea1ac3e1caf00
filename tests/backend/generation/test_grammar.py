import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import Chat, Finished, FinishReason
from backend.generation.known_grammars import grammar_for
from backend.generation.processor import ChatProcessor
from backend.generation.reasoning import ReasoningSplitter, split_whole
from backend.generation.vocabulary import Vocabulary
from tests.support.scripted import ScriptedModel, answer
from tests.support.templates import TEMPLATES
from tests.support.tokenizers import CHATML, byte_tokenizer

THINKS = CHATML + "{# the model writes <think>...</think> #}"
RESPONDS = THINKS + "{# and then <response>...</response> #}"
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
    assert model.engine.last_prompt.endswith("assistant\n[THINK]hm[/THINK]Ye")
    assert message.text == "Yes"


def parts_of(script, template=CHATML, special=(), **options):
    tokenizer = byte_tokenizer(template, special=["<s>", "</s>", "<|im_start|>", "<|im_end|>", *special])
    message = answer(ScriptedModel(script, tokenizer=tokenizer), **options)
    return message.reasoning, message.text


@pytest.mark.parametrize("stops", [[], ["User:"]])
@pytest.mark.parametrize(
    ("opening", "closing", "are_special"),
    [
        ("<|channel>thought\n", "<channel|>", True),
        ("<seed:think>", "</seed:think>", True),
        ("<|START_THINKING|>", "<|END_THINKING|>", True),
        ("<think>", "</think><response>", False),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", True),
    ],
)
def test_markers_that_the_template_does_not_mention(opening, closing, are_special, stops):
    special = re.findall("<.+?>", opening + closing) if are_special else []
    script = f"{opening}The user: wants a sum.{closing}It is 4."
    assert parts_of(script, special=special, stops=stops) == ("The user: wants a sum.", "It is 4.")


@pytest.mark.parametrize(
    ("script", "template", "parts"),
    [
        ("<think>Add them.</think><response>Four.</response>", CHATML, ("Add them.", "Four.")),
        ("<response>Some XML</response>", CHATML, ("", "<response>Some XML</response>")),
        ("<response>Some XML</response>", RESPONDS, ("", "<response>Some XML</response>")),
        ("<think>a</think><response>b</response>", RESPONDS, ("a", "b")),
        ("<think>a</think><response>b</response>", THINKS, ("a", "<response>b</response>")),
        ("</think>Four.", THINKS, ("", "Four.")),
        ("<think>Add them.</think>Four.", CHATML + "<think>\n", ("Add them.", "Four.")),
    ],
)
def test_a_tag_is_a_marker_only_in_its_place(script, template, parts):
    assert parts_of(script, template) == parts


ANALYSIS = "<|channel|>analysis<|message|>"
COMMENTARY = "<|channel|>commentary<|message|>"
FINAL = "<|channel|>final<|message|>"
NEXT = "<|end|><|start|>assistant"


@pytest.mark.parametrize(
    ("script", "parts"),
    [
        (f"{FINAL}Four.<|return|>No", ("", "Four.")),
        (f"{ANALYSIS}a{NEXT}{ANALYSIS}b{NEXT}{FINAL}c", ("a\n\nb", "c")),
        (
            f"{ANALYSIS}a{NEXT}{COMMENTARY}First b.{NEXT}{ANALYSIS}c{NEXT}{FINAL}d",
            ("a\n\nc", "First b.\n\nd"),
        ),
        (
            f"{ANALYSIS}a{NEXT}<|channel|>commentary to=f <|constrain|>json<|message|>{{}}<|call|>No",
            ("a\n\n{}", ""),
        ),
        (" to=f.final<|channel|>commentary json<|message|>{}<|call|>No", ("{}", "")),
        ("<|channel|>final <|constrain|>json<|message|>[4]", ("", "[4]")),
        (f"{FINAL}Four.<|end|><|start|>user<|message|>No", ("", "Four.")),
        ("to be brief", ("", "to be brief")),
        (
            [f"{FINAL}Write <|", "channel|> so."],
            ("", "Write <|channel|> so."),
        ),  # spelled out, and not the token
    ],
)
def test_channels(script, parts):
    message = answer(TEMPLATES["gpt-oss"].model(script), stops=["<|constrain|>", "<|end|>", "{"])
    assert (message.reasoning, message.text, message.ending.reason) == (*parts, "end_of_turn")


def test_the_token_that_closes_a_channel_ends_no_turn_even_if_the_models_files_say_so():
    vocabulary = TEMPLATES["gpt-oss"].model("").engine.vocabulary
    processor = ChatProcessor(vocabulary, vocabulary.control_tokens(["<|end|>"]), longest_context=100)
    assert processor.end_tokens == vocabulary.control_tokens(["<|return|>", "<|call|>"])


def test_a_thought_in_mid_answer_is_kept_apart():
    message = answer(TEMPLATES["gemma-4"].model("One.<|channel>thought\nEND<channel|>Two."), stops=["END"])
    assert (message.reasoning, message.text) == ("END", "One.\n\nTwo.")


def test_one_token_ends_the_reasoning_and_then_the_turn():
    template = "{% for m in messages %}<|begin|>{{ m.role }}<|content|>{{ m.content }}<|end|>{% endfor %}"
    script = "<|think|>Add them.<|end|><|begin|>assistant<|content|>Four.<|end|>No"
    special = ["<|begin|>", "<|content|>", "<|think|>", "<|end|>"]
    assert parts_of(script, template, special) == ("Add them.", "Four.")


def test_an_answer_without_reasoning_is_continued_in_its_channel():
    chat = Chat()
    chat.add("user", "Hi")
    message = chat.add("assistant", "Fo")
    model = TEMPLATES["gpt-oss"].model("ur.")
    list(model.resume(chat))
    assert model.engine.last_prompt.endswith(f"<|start|>assistant{FINAL}Fo")
    assert message.text == "Four."


@pytest.mark.parametrize("template", [template for template in TEMPLATES.values() if template.reasons])
@settings(max_examples=40)
@given(data=st.data())
def test_no_split_changes_what_comes_of_markers_in_any_order(template, data):
    grammar = grammar_for(template.source, control_tokens=())
    words = st.sampled_from([*sorted(grammar.markers), "<", "<|", " ", "\n", "a"])
    text = "".join(data.draw(st.lists(words)))
    trims_end = data.draw(st.booleans())
    whole = split_whole(ReasoningSplitter(trims_end=trims_end, grammar=grammar), [text])
    assert split_whole(ReasoningSplitter(trims_end=trims_end, grammar=grammar), text) == whole


def test_a_template_may_demand_the_reasoning_field():
    guard = (
        "{% for m in messages if m.role == 'assistant' and m.reasoning_content is undefined %}"
        "{{ raise_exception('No field') }}{% endfor %}"
    )
    model = ScriptedModel("Four.<|im_end|>No", tokenizer=byte_tokenizer(guard + CHATML))
    chat = Chat()
    assert [answer(model, chat=chat).text for _ in range(2)] == ["Four.", "Four."]


@pytest.mark.parametrize(
    ("tag", "is_one_token"), [("<div>", True), ("</b>", True), ("<tool>", False), ("<thought>", False)]
)
def test_only_a_token_for_an_html_tag_is_ordinary_text(tag, is_one_token):
    tokenizer = byte_tokenizer(CHATML + "{# <tool> #}")
    tokenizer.add_tokens([tag])
    vocabulary = Vocabulary(tokenizer)
    assert (len(vocabulary.encode(vocabulary.as_text(tag))) == 1) == is_one_token
