import threading
from dataclasses import replace

import pytest

from backend import CancelledError, Chat, FinishReason, Settings, load_model
from backend.catalog.servers import add_server, models_on_servers
from backend.configuration.secrets import keep_secret
from backend.remote import client
from backend.remote.address import base_address
from backend.remote.client import Client
from tests.support.errors import assert_plain_sentence, refused
from tests.support.servers import DROP, SILENCE, answer, llama_server


def test_a_hit_in_any_case_closes_the_connection(server):
    reply = answer(server, ["a\u2028b STRA", "SS", "E and more", SILENCE], stops=["straße"])
    assert (reply.text, reply.ending.hit.matched) == ("a\u2028b ", "STRASSE")
    assert server.hung_up.wait(30)
    assert "stop" not in server.bodies[0]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (401, "refused the key"),
        (429, "limiting"),
        (500, "error 500"),
        (["Half a st", b'data: {"choices": [{"del', DROP], "broke off"),
        (["Half a st", b"event: error\ndata: Bad key sk-secret\n\n"], "Bad key"),
        (["Half a st", DROP], "broke off"),
        (["Half a st", SILENCE], "said nothing"),
        (["Half a st", {"error": {"message": "out of memory"}}], "out of memory"),
        (["Half a st", {"choices": [{"finish_reason": "abort"}]}], "ended the reply early"),
        (["Half a st", {"choices": [7]}], "cannot read"),
    ],
)
def test_a_fault_keeps_what_came_and_never_quotes_the_key(server, monkeypatch, script, cause):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 1 if cause == "said nothing" else 60)
    keep_secret(server.address, "sk-secret")
    reply = answer(server, script, stops=["stop"])
    assert (reply.text, reply.ending.reason) == (
        "" if isinstance(script, int) else "Half a st",
        FinishReason.ERROR,
    )
    assert_plain_sentence(reply.ending.error, cause)
    assert "sk-secret" not in reply.ending.error


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_events_without_a_blank_line_between_them_still_stream(server, line_end):
    lines = [b'data: {"choices": [{"delta": {"content": "%s"}}]}' % text for text in (b"One ", b"two.")]
    stream = b"".join(line + line_end for line in lines)
    whole = answer(server, [stream])
    assert (whole.text, whole.ending.reason) == ("One two.", FinishReason.END_OF_TURN)
    stopped = answer(server, [stream, SILENCE], stops=["two"])
    assert (stopped.text, stopped.ending.reason) == ("One ", FinishReason.KEYWORD)


def test_cancel_does_not_wait_for_a_silent_server(server):
    server.scripts.append(["One", SILENCE])
    reply = load_model(server.name).reply(Chat(), "Hi")
    for _ in reply:
        if reply.message.text:
            threading.Timer(0.1, reply.cancel).start()
    assert (reply.message.text, reply.message.ending.reason) == ("One", FinishReason.CANCELLED)
    assert server.hung_up.wait(30)


@pytest.mark.parametrize(
    ("owner", "field"),
    [("llamacpp", "dry_multiplier"), ("vllm", "repetition_penalty"), ("library", "frequency_penalty")],
)
def test_the_repetition_switch_uses_what_the_server_has(server, owner, field):
    server.owner = owner
    answer(server, ["a"])
    answer(server, ["a"], reduce_repetition=True)
    assert server.bodies[1].keys() - server.bodies[0].keys() == {field}


def test_reasoning_is_kept_apart(server):
    reply = answer(server, [{"choices": [{"delta": {"reasoning_content": "stop?"}}]}, "Yes"], stops=["stop"])
    assert (reply.reasoning, reply.text) == ("stop?", "Yes")


@pytest.mark.parametrize(
    "typed", ["localhost:80", " HTTP://LocalHost:80/ ", "http://localhost:80/v1/chat/completions"]
)
def test_addresses_as_people_type_them(typed):
    assert base_address(typed) == "http://localhost:80/v1"


@pytest.mark.parametrize("typed", ["", "two words", "ftp://a", "a:port", "http://me:key@a", "http://a?key=1"])
def test_addresses_that_are_refused(typed):
    with refused("address"):
        base_address(typed)


def test_a_missing_key_is_asked_for(server):
    server.key = "sk-secret"
    with refused("wants a valid key"):
        add_server(server.address, "")


def test_a_cancelled_server_is_not_kept(server, keys):
    (cancel := threading.Event()).set()
    with pytest.raises(CancelledError):
        add_server(server.address, "sk-secret", cancel)
    assert (models_on_servers(), keys) == ([], {})


def test_the_usual_secure_port_means_https():
    assert base_address("a.invalid:443") == "https://a.invalid:443/v1"


def test_a_real_llama_server(smol_gguf):
    with llama_server(smol_gguf, "-c", "1024", "--api-key", "sesame") as address:
        address = base_address(address)
        with refused("refused the key"):
            add_server(address, "wrong")
        keep_secret(address, "wrong")
        name = f"{address}#{Client(address, 'sesame').models()[0]['id']}"
        *_, ending = load_model(name).reply(Chat(), "Hi")
        assert "refused the key" in ending.error
        add_server(address, "sesame")
        model, settings = load_model(name), Settings(temperature=0, max_tokens=24, reduce_repetition=True)
        assert not model.info.sees
        whole, stopped = Chat(settings=settings), Chat(settings=replace(settings, stops=["PARIS"]))
        for chat in (whole, stopped):
            list(model.reply(chat, "What is the capital of France? Answer in one sentence."))
        before = stopped.messages[-1].text
        assert whole.messages[-1].text.startswith(before + "Paris")
        assert whole.messages[-1].ending.prompt_tokens > 10
        list(model.resume(stopped))
        assert stopped.messages[-1].text.startswith(before + "Paris")
        assert stopped.messages[-1].text.count(before) == 1
        shaped = Chat(settings=replace(settings, json_schema={"enum": ["salty", "sweet"]}))
        list(model.reply(shaped, "What is the sea like?"))
        assert shaped.messages[-1].text.strip() in ('"salty"', '"sweet"')
        raw = model.reply(Chat(settings=replace(settings, reasoning=False, top_k=0)), "1, 2, 3,", raw=True)
        *_, ending = raw
        assert (ending.reason, ending.reply_tokens) == (FinishReason.LENGTH, 24)
        *_, ending = model.reply(Chat(settings=replace(settings, reasoning=False, max_tokens=2)), "Hi")
        assert ending.error is None
        assert "DRY" in model.info.repetition_note

        digits = Chat(settings=Settings(max_tokens=2))  # far more tokens than their length suggests
        for role in ("user", "assistant") * 3:
            digits.add(role, "1,2," * 75)
        *_, ending = model.reply(digits, "Hi")
        assert (ending.error, ending.dropped_messages) == (None, 4)
    with refused("could not be reached"):
        load_model(name)
