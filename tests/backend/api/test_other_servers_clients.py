"""Bodies that clients of llama.cpp, Ollama and vLLM send."""

import pytest

from backend import Settings
from backend.api.dialects import chat
from backend.api.dialects.fields import Fields
from backend.api.errors import ApiError
from tests.support.serving import HI


def request_for(**fields):
    [request] = chat.read(Fields({"model": "default", "messages": HI, **fields}), Settings()).requests
    return request


@pytest.mark.parametrize(
    ("fields", "settings"),
    [
        ({"seed": -1}, {}),
        ({"think": False}, {"reasoning": False}),
        ({"think": "high"}, {"reasoning_effort": "high"}),
        ({"chat_template_kwargs": {"thinking": False}}, {"reasoning": False}),
        ({"repeat_penalty": 1.1}, {"repetition_penalty": 1.1}),
        ({"typical_p": 1.0, "add_generation_prompt": True, "mirostat": 0}, {}),
    ],
)
def test_their_fields_mean_what_they_mean_there(fields, settings):
    assert request_for(**fields).settings == Settings(**settings)


@pytest.mark.parametrize(("name", "value"), [("add_generation_prompt", False), ("typical_p", 0.5)])
def test_a_value_that_asks_for_something_else_is_refused_by_name(name, value):
    with pytest.raises(ApiError, match=name):
        request_for(**{name: value})


def test_a_system_prompt_alone_is_answered():
    request = request_for(messages=[{"role": "system", "content": "Write a poem."}])
    assert [(turn.role, turn.content) for turn in request.turns] == [("user", "Write a poem.")]
    assert not request.settings.system_prompt
