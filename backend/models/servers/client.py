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

from backend.errors import CaesuraError
from backend.models.library.secrets import checked_secret, secret_for

CONNECT_SECONDS, SILENCE_SECONDS = 10, 180
_NOT_LET_IN = 401, 403


class TooLongError(CaesuraError):
    """The prompt does not fit the server's context."""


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
        self.address, self.host = address, urlsplit(address).netloc
        self.is_local = is_loopback(urlsplit(address).hostname or "")
        self._given_key = key

    def models(self) -> list[dict[str, Any]]:
        with self._request("GET", "/models", None, CONNECT_SECONDS) as answer:
            with suppress(ValueError, KeyError, TypeError):
                return [
                    model for model in json.loads(answer.read())["data"] or () if isinstance(model["id"], str)
                ]
            raise CaesuraError(
                f"{self.host} does not answer as an OpenAI-compatible server; check the address."
            )

    def check_key(self) -> None:
        """Some servers list their models to anyone. An empty request is refused either way, and says why."""
        with self._request("POST", "/chat/completions", {}, CONNECT_SECONDS, may_be_refused=True):
            pass

    def stream(
        self, path: str, body: dict[str, Any], cancelled: threading.Event
    ) -> Generator[dict[str, Any], None, None]:
        """Reads on a thread of its own, so that a cancel need not wait for a silent server."""
        events: queue.SimpleQueue[dict[str, Any] | Exception | None] = queue.SimpleQueue()
        is_over, connections = threading.Event(), []

        def read() -> None:
            try:
                with self._request("POST", path, body, SILENCE_SECONDS) as answer:
                    connections.append(answer.extensions["network_stream"].get_extra_info("socket"))
                    for event in self._events(answer) if not is_over.is_set() else ():
                        events.put(event)
                events.put(None)
            except Exception as error:
                events.put(error)

        threading.Thread(target=read, name="server", daemon=True).start()
        try:
            while not cancelled.is_set():
                with suppress(queue.Empty):
                    if (event := events.get(timeout=0.05)) is None:
                        return
                    if isinstance(event, Exception):
                        raise event
                    yield event
        finally:
            is_over.set()
            for connection in connections:  # which is what tells the server to stop
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def dropped(self) -> CaesuraError:
        return CaesuraError(f"The connection to {self.host} broke off; try again.")

    def _events(self, answer: Any) -> Iterator[dict[str, Any]]:
        rest = b""
        for chunk in answer.iter_bytes():  # the client's own splitting would also end a line at U+2028
            *lines, rest = (rest + chunk).split(b"\n")
            for field, _, data in (line.strip().partition(b":") for line in lines):
                if data.strip() == b"[DONE]":
                    yield {"done": True}
                    return
                if field in (b"data", b"error") and data.strip():
                    event = _parsed(data)
                    if (
                        field == b"error"
                        or not isinstance(event, dict)
                        or event.get("error")
                        or event.get("object") == "error"
                    ):
                        raise CaesuraError(
                            f"{self.host} failed in mid-reply ({self._said(event)}); try again."
                        )
                    yield event

    @contextmanager
    def _request(
        self, method: str, path: str, body: object, patience: float, may_be_refused: bool = False
    ) -> Iterator[Any]:
        from huggingface_hub.utils import httpx  # the library alone, with none of the hub's headers

        headers = {"Authorization": f"Bearer {key}"} if (key := self._key()) else {}
        timeout = httpx.Timeout(patience, connect=CONNECT_SECONDS)
        try:
            with (
                httpx.Client(timeout=timeout, trust_env=not self.is_local) as client,
                client.stream(method, self.address + path, json=body, headers=headers) as answer,
            ):
                if answer.status_code in _NOT_LET_IN or not (answer.status_code == 200 or may_be_refused):
                    raise self._refusal(answer)
                yield answer
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL):
            raise CaesuraError(
                f"{self.host} could not be reached; check that the server runs, and try again."
            ) from None
        except httpx.TimeoutException:
            raise CaesuraError(f"{self.host} said nothing for {patience:g} seconds; try again.") from None
        except httpx.HTTPError:
            raise self.dropped() from None

    def _refusal(self, answer: Any) -> CaesuraError:
        host, status = self.host, answer.status_code
        if status in _NOT_LET_IN and self._key():
            return CaesuraError(f"{host} refused the key; check it, and add the server with the right one.")
        if status in _NOT_LET_IN:
            return CaesuraError(f"{host} wants a valid key; add the server with one, or set CAESURA_API_KEY.")
        if status == 429:
            return CaesuraError(f"{host} is busy or is limiting your requests; wait a little and try again.")
        said = self._said(_parsed(answer.read()))
        if status == 400 and "context" in said.lower():
            return TooLongError(
                f"{host} has no room for this ({said}); shorten the message or the reply length."
            )
        way_out = (
            "check the address and the model" if status in (404, 405) or answer.is_redirect else "try again"
        )
        return CaesuraError(f"{host} answered with error {status} ({said}); {way_out}.")

    def _key(self) -> str:
        if self._given_key is not None:
            return checked_secret(self._given_key)
        return secret_for(self.address) or checked_secret(os.environ.get("CAESURA_API_KEY", ""))

    def _said(self, error: Any) -> str:
        """This ends up in the chat's record, and some servers quote the key."""
        for key in ("error", "message", "detail"):
            error = error.get(key, error) if isinstance(error, dict) else error
        text = " ".join(str(error).split())
        return (text.replace(key, "…") if (key := self._key()) else text)[:200].rstrip(
            "."
        ) or "no reason given"


def _parsed(data: bytes) -> Any:
    with suppress(ValueError):
        return json.loads(data)
    return data.decode(errors="replace")
