"""Pictures reach the model from each API, and only from the request's own body."""

import socket
from dataclasses import replace

import pytest

from backend import load_model
from backend.api.dialects.conversation import MAX_PICTURES
from backend.generation.turns import alternating_turns
from tests.support.pictures import (
    BLUE_PNG,
    PLACE,
    RED_PNG,
    as_base64,
    as_data_url,
    phone_photo,
    pixels_of,
    png_that_claims,
)
from tests.support.seeing import save_seeing_model
from tests.support.serving import Served

CHAT, RESPONSES, MESSAGES = ROUTES = ["/chat/completions", "/responses", "/messages"]
QUESTION = {"type": "text", "text": "What is it?"}


@pytest.fixture
def seeing(served):
    served.model.info = replace(served.model.info, sees=True)
    return served


def part_with_url(route, url):
    return {
        CHAT: {"type": "image_url", "image_url": {"url": url, "detail": "low"}},
        RESPONSES: {"type": "input_image", "image_url": url},
        MESSAGES: {"type": "image", "source": {"type": "url", "url": url}},
    }[route]


def part_with(route, data):
    if route == MESSAGES:
        source = {"type": "base64", "media_type": "image/png", "data": as_base64(data)}
        return {"type": "image", "source": source}
    return part_with_url(route, as_data_url(data))


def post(served, route, *messages, **fields):
    return served.post(route, **{"input" if route == RESPONSES else "messages": messages}, **fields)


def user(*parts):
    return {"role": "user", "content": parts}


@pytest.mark.parametrize("route", ROUTES)
def test_pictures_arrive_in_order_upright_and_without_their_place(seeing, route):
    first = user(part_with(route, phone_photo()), QUESTION, part_with(route, RED_PNG))
    reply = {"role": "assistant", "content": "A lawn."}
    assert post(seeing, route, first, reply, user(part_with(route, BLUE_PNG)))[0] == 200

    question, _, picture_alone = seeing.model.requests[-1].turns
    photo, red = question.images
    assert (question.content, red.data, picture_alone.images[0].data) == ("What is it?", RED_PNG, BLUE_PNG)
    assert pixels_of(photo).size == (40, 60) and PLACE.encode() not in photo.data

    post(seeing, route, first)
    assert seeing.model.requests[-1].turns[0].images[0] is photo  # so it was not decoded again


@pytest.mark.parametrize("route", ROUTES)
def test_a_screenshot_in_a_result_reaches_the_model_after_it(seeing, route):
    shot = [part_with(route, RED_PNG)]
    call_and_result = {
        CHAT: [
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "look"}}]},
            {"role": "tool", "tool_call_id": "1", "content": shot},
        ],
        RESPONSES: [
            {"type": "function_call", "call_id": "1", "name": "look"},
            {"type": "function_call_output", "call_id": "1", "output": shot},
        ],
        MESSAGES: [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "look"}]},
            user({"type": "tool_result", "tool_use_id": "1", "content": shot}),
        ],
    }[route]
    assert post(seeing, route, user(QUESTION), *call_and_result)[0] == 200
    *_, result, after = alternating_turns(seeing.model.requests[-1].turns, str)
    assert "in the next message" in result.results[0].text
    assert (after.role, [image.data for image in after.images]) == ("user", [RED_PNG])


@pytest.mark.parametrize("route", ROUTES)
def test_nothing_is_fetched(seeing, route, tmp_path):
    path = tmp_path / "private.png"
    path.write_bytes(RED_PNG)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for url in (f"http://127.0.0.1:{listener.getsockname()[1]}/a.png", path.as_uri(), str(path)):
            status, answer = post(seeing, route, user(part_with_url(route, url)))
            assert status == 400 and "fetches nothing" in answer["error"]["message"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert seeing.model.requests == []


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (user(part_with(CHAT, png_that_claims(30_000, 30_000))), "million pixels"),
        (user(part_with(CHAT, phone_photo()[:-30])), "damaged"),
        (user(part_with(CHAT, b"<svg></svg>")), "SVG"),
        (user({"type": "input_image", "file_id": "file-1"}), "fetches nothing"),
        (user(*[part_with(CHAT, RED_PNG)] * (MAX_PICTURES + 1)), "at most 100 pictures"),
        ({"role": "system", "content": [part_with(CHAT, RED_PNG)]}, "only in a user's message"),
    ],
)
def test_a_picture_that_cannot_be_used_is_refused_by_its_field(seeing, message, cause):
    status, answer = post(seeing, CHAT, message)
    assert status == 400 and cause in answer["error"]["message"]
    assert answer["error"]["param"].startswith("messages[0].content[")


@pytest.mark.parametrize("route", ROUTES)
def test_a_model_that_does_not_see_refuses_any_picture(served, route):
    earlier = [user(part_with(route, RED_PNG)), {"role": "assistant", "content": "Red."}]
    status, answer = post(served, route, *earlier, user(QUESTION), stream=True)
    assert status == 400 and "test/playback cannot see pictures" in answer["error"]["message"]


def test_the_list_of_models_says_which_see(served):
    name = f"{served.url}#{served.model.info.name}"
    assert not load_model(name).info.sees
    served.model.info = replace(served.model.info, sees=True)
    assert load_model(name).info.sees


def test_a_real_model_reads_the_picture(tmp_path):
    # Every reply is made to begin with the same token, whose score is the model's own.
    save_seeing_model(tmp_path / "seeing", "idefics3")
    with Served(load_model(str(tmp_path / "seeing"), device="cpu")) as served:

        def first_score(data):
            message = user(part_with(CHAT, data), QUESTION)
            _, answer = post(served, CHAT, message, max_tokens=1, logprobs=True, logit_bias={"65": 100})
            return answer["choices"][0]["logprobs"]["content"][0]["logprob"]

        red, blue, red_again = map(first_score, (RED_PNG, BLUE_PNG, RED_PNG))
    assert abs(red - red_again) < abs(red - blue)
