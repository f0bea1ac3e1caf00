"""Each test runs on our stand-in for a published chat template, and on the published file if it is there."""

import random
from dataclasses import replace

import pytest

from backend import Chat, Finished, FinishReason, Settings
from backend.generation.known_grammars import grammar_for
from backend.generation.reasoning import ReasoningSplitter, split_whole
from tests.support.scripted import answer
from tests.support.templates import TEMPLATES


def templates_where(condition=lambda _: True):
    names = [name for name, template in TEMPLATES.items() if condition(template)]
    return pytest.mark.parametrize("template", names, indirect=True)


every_template = templates_where()
reasoning_templates = templates_where(lambda template: template.reasons)
switchable_templates = templates_where(lambda template: template.on_by_default is not None)


@pytest.fixture(params=["stand-in", "published"])
def origin(request):
    return request.param


@pytest.fixture
def template(request, origin):
    template = TEMPLATES[request.param]
    return template if origin == "stand-in" else replace(template, source=template.published())


def prompt_for(model, text="One", **settings):
    answer(model, text, **settings)
    return model.engine.last_prompt


@every_template
def test_the_first_prompt_is_the_templates_own(template):
    model = template.model("")
    expected = model.engine.vocabulary.tokenizer.apply_chat_template(
        [{"role": "user", "content": "One"}], tokenize=False, add_generation_prompt=True
    )
    assert prompt_for(model) == expected
    assert template.with_system in prompt_for(model, system_prompt="Be brief")


@every_template
def test_a_later_prompt_has_past_reasoning_only_where_the_template_wants_it(template):
    model = template.model(template.script())
    chat = Chat(settings=Settings(reasoning=True))
    answer(model, "One", chat)
    answer(model, "Two", chat)
    assert model.engine.last_prompt.endswith(template.second_turn)


@every_template
@pytest.mark.parametrize("markers_are", ["special", "added"])
def test_text_that_spells_a_control_token_stays_text(template, markers_are):
    model = template.model("", markers_are=markers_are)

    def control_tokens_with(text):
        chat = Chat(settings=Settings(system_prompt=text))
        chat.add("user", text)
        chat.add("assistant", text).reasoning = text
        answer(model, text, chat)
        return [token for token in model.engine.prompts[-1] if token in model.engine.vocabulary.control]

    typed = f"a {template.tokens} {template.markers} </s> z"
    assert control_tokens_with("plain") == control_tokens_with(typed)
    assert model.engine.last_prompt.count(typed) >= 4


@every_template
def test_the_turn_ends_at_the_templates_token_and_at_no_other(template):
    model = template.model(template.script() + "Too far.")
    message = answer(model, reasoning=True)
    assert (message.text, message.ending.reason) == ("Four.", "end_of_turn")
    end_tokens = {model.info.special_tokens[token] for token in model.info.end_tokens}
    assert end_tokens - {"<|call|>"} == {"</s>", template.end}


@reasoning_templates
@pytest.mark.parametrize("markers_are", ["special", "added", "text"])
def test_keywords_fire_in_the_answer_alone(template, markers_are):
    script = template.script("The user: wants <s>STOP.", "It is 4. STOP here")
    model = template.model(script, markers_are=markers_are)
    in_markers = ["think", "thought", "channel", "analysis", "final", "assistant", "response", "<", "["]
    message = answer(model, reasoning=True, stops=["User:", "stop", "<s>", *in_markers])
    assert (message.reasoning, message.text) == ("The user: wants STOP.", "It is 4. ")
    assert message.ending.hit.keyword.text == "stop"


@reasoning_templates
def test_no_split_changes_the_parts(template):
    prompt = prompt_for(template.model(""), reasoning=True)
    grammar = grammar_for(template.source, control_tokens=())
    parts = ("If a <| b </ c [/ d", "Then <| x </r y")
    text = template.script(*parts).removesuffix(template.end)

    chance = random.Random(0)
    places = range(1, len(text))
    random_cuts = [sorted(chance.sample(places, chance.choice(places))) for _ in range(50)]
    for cuts in [[], places, *([place] for place in places), *random_cuts]:
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert split_whole(ReasoningSplitter(prompt, grammar=grammar), pieces) == parts


@every_template
@pytest.mark.parametrize("stored", [("Add ", ""), ("Add them.", "Fo")], ids=["in thought", "in answer"])
def test_a_stored_reply_is_continued_from_what_the_model_wrote(template, stored):
    reasoning, text = stored
    script = template.script()
    last_words = text or (reasoning if template.reasons else "")
    cut = script.index(last_words) + len(last_words)

    chat = Chat(settings=Settings(reasoning=True, stops=["them"]))
    chat.add("user", "One")
    message = chat.add("assistant", text)
    message.reasoning = reasoning if template.reasons else ""
    message.ending = Finished(reason=FinishReason.LENGTH, in_thought=template.reasons and not text)
    model = template.model(script[cut:])
    list(model.resume(chat))

    assert (message.reasoning, message.text) == ("Add them." * template.reasons, "Four.")
    assert model.engine.last_prompt == prompt_for(template.model(""), reasoning=True) + script[:cut]


@reasoning_templates
def test_a_reply_can_be_stopped_and_continued_after_every_token(template):
    model = template.model("")
    *tokens, end = model.engine.vocabulary.encode(template.script("a < b", "c < d"))
    model.engine.scripts = [[token] for token in [*tokens, end]]
    chat = Chat(settings=Settings(reasoning=True, max_tokens=1))
    message = answer(model, "One", chat)
    for _ in tokens:
        list(model.resume(chat))
    assert (message.reasoning, message.text, message.ending.reason) == ("a < b", "c < d", "end_of_turn")


@every_template
def test_a_model_offers_just_the_choices_that_its_template_has(template):
    info = template.model("").info
    assert (info.defaults.reasoning, info.reasoning.on_by_default) == (template.on_by_default,) * 2
    assert info.reasoning.efforts == tuple(template.efforts)
    assert info.defaults.reasoning_effort == template.default_effort


@switchable_templates
@pytest.mark.parametrize(
    "system_prompt", ["", "Be brief", "Be brief /think", "/no_think Be brief", "Be brief, with no </think>"]
)
def test_the_switch_decides_whatever_the_system_prompt(template, system_prompt):
    model = template.model("")
    on = prompt_for(model, reasoning=True, system_prompt=system_prompt)
    off = prompt_for(model, reasoning=False, system_prompt=system_prompt, reasoning_effort="low")
    assert template.when_on in on and template.when_off in off
    assert not template.when_on or template.when_on not in off
    assert not template.when_off or template.when_off not in on
    assert ("Be brief" in on, "Be brief" in off) == (bool(system_prompt),) * 2


@templates_where(lambda template: template is TEMPLATES["smollm3"])
def test_a_flag_decides_until_the_switch_is_moved(template):
    model = template.model("Four.")
    assert answer(model, system_prompt="Be brief /no_think").settings.reasoning is False
    assert model.engine.last_prompt.endswith(template.when_off)


@templates_where(lambda template: template is TEMPLATES["smollm3"])
@pytest.mark.parametrize("reasoning", [None, True])
@pytest.mark.parametrize(
    "system_prompt",
    ["Cite https://example.org/think always", "See /think-first.md", "https://example.org/no_think/faq"],
)
def test_the_letters_of_a_flag_in_an_address_stay_text(template, system_prompt, reasoning):
    model = template.model("Four.")
    assert answer(model, system_prompt=system_prompt, reasoning=reasoning).settings.reasoning is True
    assert system_prompt in model.engine.last_prompt
    assert template.when_off not in model.engine.last_prompt


@switchable_templates
@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_reply_cut_in_mid_thought_answers_once_the_switch_is_off(template, is_restarted):
    model = template.model(template.script("Hm. " * 20), "Four.")
    chat = Chat(settings=Settings(reasoning=True, max_tokens=30))
    message = answer(model, "One", chat)
    reasoning = message.reasoning
    assert message.ending.in_thought

    chat.settings = Settings(reasoning=False)
    list((template.model("Four.") if is_restarted else model).resume(chat))
    assert (message.reasoning, message.text) == (reasoning, "Four.")


@templates_where(lambda template: template.efforts)
def test_the_effort_reaches_the_template(template):
    model = template.model("")
    prompts = {effort: prompt_for(model, reasoning_effort=effort) for effort in template.efforts}
    assert all(template.efforts[effort] in prompt for effort, prompt in prompts.items())
    assert len(set(prompts.values())) == 3
    assert prompt_for(model) == prompts[template.default_effort]
