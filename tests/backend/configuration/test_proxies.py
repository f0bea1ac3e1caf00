"""The scripted server stands in for the proxy, and answers for a host that does not exist."""

import os
import socket
import sys

import pytest

from backend import Chat, load_model
from backend.configuration.proxies import name_of_proxy_for
from tests.support.errors import assert_plain_sentence, refused
from tests.support.servers import answer

FAR_MODEL = "http://gpu-box.invalid:8080#large"


@pytest.fixture
def set_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setitem(sys.modules, "socksio", None)

    def set_all(**proxies):
        for name, value in proxies.items():
            monkeypatch.setenv(name, value)

    return set_all


def test_a_socks_proxy_does_not_get_in_the_way_of_the_http_one(server, set_proxies):
    host = f"127.0.0.1:{server.server_port}"
    set_proxies(HTTP_PROXY=host, ALL_PROXY=f"socks://{host}/")
    server.scripts.append(["Fine."])
    reply = load_model(FAR_MODEL).reply(Chat(), "Hi")
    list(reply)
    assert reply.message.text == "Fine."


@pytest.mark.parametrize(
    ("scheme", "cause"), [("socks", "SOCKS"), ("ftp", "cannot be used"), ("http", "could not be reached")]
)
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(set_proxies, scheme, cause):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{not_listening.getsockname()[1]}"
        set_proxies(ALL_PROXY=f"{scheme}://me:sesame@{host}")
        with refused(f"^(?!.*sesame)(?=.*{cause}).*proxy {scheme}://{host}"):
            load_model(FAR_MODEL)


@pytest.mark.parametrize(("status", "cause"), [(407, "password"), (502, "error 502")])
def test_a_refusal_names_the_proxy(server, set_proxies, status, cause):
    proxy = f"http://127.0.0.1:{server.server_port}"
    set_proxies(HTTP_PROXY=proxy)
    server.scripts.append(status)
    *_, ending = load_model(FAR_MODEL).reply(Chat(), "Hi")
    assert_plain_sentence(ending.error, f"proxy {proxy}.*{cause}")


def test_a_server_on_this_computer_needs_no_proxy(server, set_proxies):
    set_proxies(ALL_PROXY="socks://proxy.invalid")
    assert answer(server, ["Fine."]).text == "Fine."


@pytest.mark.parametrize(
    ("exceptions", "is_direct"),
    [("box.invalid", True), ("a, .invalid", True), ("*.invalid", True), ("a,*", True), ("x.invalid", False)],
)
def test_no_proxy(set_proxies, exceptions, is_direct):
    set_proxies(HTTP_PROXY="http://proxy.invalid", NO_PROXY=exceptions)
    assert name_of_proxy_for("http://box.invalid:8080/v1") == ("" if is_direct else "http://proxy.invalid")
