import shlex
import subprocess
import sys
from dataclasses import astuple

import anthropic
import openai
import pytest
from starlette.datastructures import Headers

from backend.api import guards
from backend.api.errors import ApiError
from backend.api.options import ServerOptions, curl_line
from backend.api.server import Server
from backend.chat.events import Text
from tests.support.errors import refused
from tests.support.serving import HI, PlaybackModel, Served, answer_from, body_for

CHAT = "/chat/completions"


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "pages.example"}, "foreign_host"),
        ({"Host": "localhost.pages.example:80"}, "foreign_host"),
        ({"Host": "pages.example@localhost"}, "foreign_host"),
        ({"Host": "192.0.2.1"}, "foreign_host"),
        ({"Origin": "https://pages.example"}, "foreign_origin"),
        ({"Origin": "http://localhost:3000"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_a_web_page_is_refused(served, headers, code):
    for route, body in (("/models", None), (CHAT, body_for(CHAT))):
        status, answer = served.ask(route, body, headers)
        assert (status, answer["error"]["code"]) == (403, code)
    assert not served.model.requests


@pytest.mark.parametrize("host", ["LOCALHOST:1", "127.0.0.1", "[::1]:80"])
def test_the_loopback_address_has_several_names(served, host):
    assert served.ask("/models", headers={"Host": host})[0] == 200


def test_on_another_address_a_host_must_be_an_address_or_this_computers_name():
    options = ServerOptions("0.0.0.0", key="k")
    guards.check_caller(Headers({"host": "192.0.2.1:8765", "x-api-key": "k"}), options)
    with pytest.raises(ApiError, match="Host"):
        guards.check_caller(Headers({"host": "pages.example", "x-api-key": "k"}), options)


def test_a_key():
    with Served(PlaybackModel(Text("Hello")), key="s3$cret") as served:
        assert served.openai.models.list().data
        assert served.anthropic.models.list().data
        with pytest.raises(openai.AuthenticationError):
            served.openai.with_options(api_key="wrong").models.list()
        with pytest.raises(anthropic.AuthenticationError) as refusal:
            served.anthropic.with_options(api_key="wrong").models.list()
        assert (refusal.value.body["type"], refusal.value.body["error"]["type"]) == (
            "error",
            "authentication_error",
        )
        for headers in ({}, {"Authorization": "s3$cret"}, {"x-api-key": "é"}):
            assert served.ask("/nowhere", headers=headers)[0] == 401

        if sys.platform != "win32":
            _, url, _, _, _, authorization, _, body = shlex.split(curl_line(served.url, "s3$cret"))
            headers = dict([authorization.split(": ")])
            assert served.ask(url.removeprefix(served.url), body.encode(), headers)[0] == 200


def test_a_large_body_is_refused_before_it_is_sent(served):
    connection = served.connect()
    connection.putrequest("POST", "/v1/messages")
    connection.putheader("Content-Length", guards.MAX_BODY_BYTES + 1)
    connection.endheaders()
    status, answer = answer_from(connection)
    assert (status, answer["error"]["type"]) == (413, "request_too_large")


def test_a_body_of_unknown_length_is_refused_at_the_limit(served, monkeypatch):
    monkeypatch.setattr(guards, "MAX_BODY_BYTES", 100)
    connection = served.connect()
    connection.request("POST", f"/v1{CHAT}", iter([b" " * 60] * 2))
    assert answer_from(connection)[0] == 413


def test_a_hang_up_in_mid_body(served):
    served.send(CHAT, b"{", {"Content-Length": "100"}).close()
    served.record_with(status=499)


def test_wrong_routes_get_errors_of_the_usual_shape(served):
    assert served.ask("/embeddings", {})[1]["error"]["code"] == "unknown_route"
    assert served.ask(CHAT)[0] == 405


def test_a_record_holds_no_text_of_the_client(served):
    served.post(messages=HI)
    record = served.record_with(model="test/playback", reply_tokens=3, route=f"/v1{CHAT}")
    assert astuple(record)[3:7] == (200, 10, 4, 3)

    served.ask("/secret")
    assert "secret" not in str(served.record_with(status=404))
    served.ask("/models/secret")
    assert "secret" not in str(served.record_with(status=404))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"address": "0.0.0.0"}, "set a key"),
        ({"address": ""}, "set a key"),
        ({"port": 70_000}, "no port 70000"),
        ({"key": "two words"}, "without spaces"),
    ],
)
def test_options_that_cannot_work(options, words):
    with refused(words):
        ServerOptions(**options)


def test_a_port_in_use(served):
    with refused(f"Port {served.port} is in use"):
        Server(served, ServerOptions(port=served.port)).start()


def test_the_options_and_the_command_line_do_not_import_the_server():
    code = "import sys, backend.cli; print({'starlette', 'uvicorn', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
