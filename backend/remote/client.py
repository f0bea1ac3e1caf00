"""Talks to one server, and words what goes wrong."""

import ipaddress
import json
import os
import queue
import socket
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from backend.configuration.secrets import checked_secret, secret_for
from backend.errors import CaesuraError, brief
from backend.remote.chunks import Chunk, read_chunk
from backend.remote.failures import NOT_LET_IN, complaint_in, failure_in_stream, refusal

CONNECT_SECONDS = 10
SILENCE_SECONDS = 180
_TICK_SECONDS = 0.05
_LONGEST_PLAIN_ANSWER = 5_000_000  # bytes


def base_address(typed: str) -> str:
    """Takes "localhost:8080" as well as the full address of an endpoint."""
    text = typed.strip()
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"//{text}")
        if parts.username or parts.password or parts.query:
            raise CaesuraError(
                "An address cannot hold a key, as addresses are saved; use the field for the key."
            )
        is_plain = parts.port not in (443, 8443) and (parts.port or is_loopback(parts.hostname or ""))
        scheme = parts.scheme or ("http" if is_plain else "https")
        if (
            scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and text.isprintable()
            and " " not in text
        ):
            path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/models")
            return f"{scheme}://{parts.netloc.lower()}{path or '/v1'}"
    raise CaesuraError("That is not a server's address; give one such as http://localhost:8080.")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Client:
    def __init__(self, address: str, key: str | None = None) -> None:
        self.address = address
        self.host = urlsplit(address).netloc
        self.is_local = is_loopback(urlsplit(address).hostname or "")
        self._given_key = key

    @property
    def name(self) -> str:
        """For errors. Where a proxy stands between, it may be the one that failed."""
        from backend.configuration.proxies import name_of_proxy_for

        proxy = "" if self.is_local else name_of_proxy_for(self.address)
        return f"{self.host} (through the proxy {proxy})" if proxy else self.host

    def models(self) -> list[dict[str, Any]]:
        with self._request("GET", "/models", None, CONNECT_SECONDS) as answer:
            with suppress(ValueError, KeyError, TypeError):
                return [
                    model for model in json.loads(answer.read())["data"] or () if isinstance(model["id"], str)
                ]
            raise CaesuraError(
                f"{self.name} does not answer as an OpenAI-compatible server; check the address."
            )

    def check_key(self) -> None:
        """Some servers list their models to anyone. An empty request is refused either way, and says why."""
        with self._request("POST", "/chat/completions", {}, CONNECT_SECONDS, may_be_refused=True):
            pass

    def stream(
        self, path: str, body: dict[str, Any], cancelled: threading.Event
    ) -> Generator[Chunk, None, None]:
        """Reads on a thread of its own, so that a cancel need not wait for a silent server.

        While the server is silent, an empty chunk comes now and then.
        """
        arrivals: queue.SimpleQueue[Chunk | Exception | None] = queue.SimpleQueue()
        is_over = threading.Event()
        connections = []

        def read() -> None:
            try:
                with self._request("POST", path, body, SILENCE_SECONDS) as answer:
                    connections.append(answer.extensions["network_stream"].get_extra_info("socket"))
                    if not is_over.is_set():
                        for chunk in self._chunks(answer):
                            arrivals.put(chunk)
                arrivals.put(None)
            except Exception as error:
                arrivals.put(error)

        threading.Thread(target=read, name="server", daemon=True).start()
        try:
            while not cancelled.is_set():
                try:
                    arrival = arrivals.get(timeout=_TICK_SECONDS)
                except queue.Empty:
                    arrival = Chunk()
                if arrival is None:
                    return
                if isinstance(arrival, Exception):
                    raise arrival
                yield arrival
        finally:
            is_over.set()
            for connection in connections:  # which is what tells the server to stop
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def dropped(self) -> CaesuraError:
        return CaesuraError(f"The connection to {self.name} broke off; try again.")

    def _chunks(self, answer: Any) -> Iterator[Chunk]:
        from sseclient import SSEClient

        before_first_event = bytearray()
        has_events = False

        def received() -> Generator[bytes, None, None]:
            for data in answer.iter_bytes():
                if not has_events and len(before_first_event) < _LONGEST_PLAIN_ANSWER:
                    before_first_event.extend(data)
                yield data

        for event in SSEClient(_with_events_ended(received())).events():
            has_events = True
            data = event.data.strip()
            if data == "[DONE]":
                yield Chunk(is_last=True)
                return
            body = _parsed(data)
            if event.event == "error":
                raise failure_in_stream(self.name, complaint_in(body, self._key()))
            is_keep_alive = not data or (event.event != "message" and not isinstance(body, dict))
            if not is_keep_alive:
                yield self._chunk(body)
        if not has_events and before_first_event.lstrip().startswith(b"{"):  # one answer, and no stream
            yield self._chunk(_parsed(before_first_event.decode(errors="replace")))

    def _chunk(self, body: Any) -> Chunk:
        if isinstance(body, str) and body.startswith("{"):  # JSON that was cut short
            raise self.dropped()
        if not isinstance(body, dict) or body.get("error") or body.get("object") == "error":
            raise failure_in_stream(self.name, complaint_in(body, self._key()))
        try:
            return read_chunk(body)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise CaesuraError(f"{self.name} sent something that Caesura cannot read; try again.") from error

    @contextmanager
    def _request(
        self, method: str, path: str, body: object, patience: float, may_be_refused: bool = False
    ) -> Iterator[Any]:
        from huggingface_hub.utils import httpx  # the library alone, with none of the hub's headers

        from backend.configuration.proxies import ProxyTransport

        key = self._key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        timeout = httpx.Timeout(patience, connect=CONNECT_SECONDS)
        transport = httpx.HTTPTransport() if self.is_local else ProxyTransport()
        try:
            with (
                httpx.Client(timeout=timeout, transport=transport) as client,
                client.stream(method, self.address + path, json=body, headers=headers) as answer,
            ):
                status = answer.status_code
                if status in NOT_LET_IN or not (status == 200 or may_be_refused):
                    answer.read()
                    raise refusal(self.name, status, complaint_in(_parsed(answer.text), key), bool(key))
                yield answer
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise CaesuraError(
                f"{self.name} could not be reached ({brief(error)}); "
                "check that the server runs, and try again."
            ) from None
        except httpx.TimeoutException:
            raise CaesuraError(f"{self.name} said nothing for {patience:g} seconds; try again.") from None
        except httpx.HTTPError:
            raise self.dropped() from None

    def _key(self) -> str:
        if self._given_key is not None:
            return checked_secret(self._given_key)
        return secret_for(self.address) or checked_secret(os.environ.get("CAESURA_API_KEY", ""))


def _with_events_ended(stream: Iterator[bytes]) -> Generator[bytes, None, None]:
    """Adds the blank line that ends an event, which some servers leave out. A second one does no harm."""
    line = bytearray()
    for data in stream:
        for part in data.splitlines(keepends=True):
            yield part
            line.extend(part)
            if part.endswith(b"\n"):
                if _is_whole_event(line.decode(errors="replace")):
                    yield b"\n"
                line.clear()


def _is_whole_event(line: str) -> bool:
    field, _, value = line.partition(":")
    return field == "data" and (value.strip() == "[DONE]" or isinstance(_parsed(value), dict))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
