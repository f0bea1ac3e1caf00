"""What `test_templates.py` leaves: rarer kinds of switch, and a model that does not do as it is asked."""

import numpy as np
import pytest

from backend import Settings
from tests.support.errors import refused
from tests.support.scripted import ScriptedEngine, ScriptedModel, answer
from tests.support.templates import TEMPLATES
from tests.support.tokenizers import CHATML, byte_tokenizer


class WilfulEngine(ScriptedEngine):
    """Its first token is likelier to be the first of its two scripts than the second. It goes on with "a"."""

    def logits(self):
        logits = np.full(len(self.vocabulary.tokenizer), -100, np.float32)
        if len(self.tokens) == self._prompt_length:
            logits[self.steps] = [20, 0]
        else:
            logits[self.vocabulary.encode("a")] = 0
        return logits


@pytest.mark.parametrize("name", ["qwen3", "smollm3", "gemma-4", "seed-oss"])
def test_a_model_is_held_to_the_switch(name):
    template = TEMPLATES[name]
    opening = template.markers.split()[0]
    eager = template.model([opening, "a"], engine_class=WilfulEngine)
    reluctant = template.model(["a", opening], engine_class=WilfulEngine)
    for model in (eager, reluctant):
        off = answer(model, reasoning=False, max_tokens=3)
        on = answer(model, reasoning=True, max_tokens=3)
        assert [(off.reasoning, off.text), (on.reasoning, on.text)] == [("", "aaa"), ("aa", "")]


def test_a_model_that_skips_reasoning_is_not_made_to_while_the_switch_is_left_alone():
    model = TEMPLATES["qwen3"].model(["a", "<think>"], engine_class=WilfulEngine)
    reply = answer(model, max_tokens=3)
    assert (reply.reasoning, reply.text) == ("", "aaa")


def test_a_model_without_a_switch_is_left_to_itself():
    model = TEMPLATES["ministral-3"].model(["[THINK]", "a"], engine_class=WilfulEngine)
    assert answer(model, reasoning=False, max_tokens=3).reasoning == "aa"


def prompts_for(template, *all_settings):
    model = ScriptedModel("", tokenizer=byte_tokenizer(template))
    prompts = []
    for settings in all_settings:
        answer(model, **settings)
        prompts.append(model.engine.last_prompt)
    return model.info.reasoning, prompts


def test_a_template_whose_only_switch_is_a_flag_gets_the_flag():
    template = "{{ 'Off' if '/no_think' in messages[0].content else 'On' }}"
    choices, prompts = prompts_for(
        template, {}, {"reasoning": False}, {"reasoning": True, "system_prompt": "/no_think"}
    )
    assert (choices.on_by_default, prompts) == (True, ["On", "Off", "On"])


def test_an_effort_of_none_is_a_switch():
    template = (
        "{% set effort = reasoning_effort | default('none') %}"
        "{{ effort if effort in ('none', 'high') else raise_exception('No such effort') }}"
    )
    choices, prompts = prompts_for(template, {}, {"reasoning": True}, {"reasoning_effort": "low"})
    assert (choices.on_by_default, choices.efforts, prompts) == (False, (), ["none", "high", "none"])


def test_off_is_the_lowest_effort_of_a_model_that_always_reasons():
    _, prompts = prompts_for(
        "{{ reasoning_effort | default('medium') }}",
        {"reasoning": False},
        {"reasoning": False, "reasoning_effort": "high"},
    )
    assert prompts == ["low", "high"]


def test_choices_that_a_template_lacks_change_nothing():
    _, prompts = prompts_for(CHATML, {}, {"reasoning": False, "reasoning_effort": "low"})
    assert prompts[0] == prompts[1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"reasoning": "low"}, "set reasoning_effort"), ({"reasoning_effort": "most"}, "low, medium or high")],
)
def test_a_value_that_is_no_choice_is_refused(settings, cause):
    with refused(cause):
        Settings(**settings)
