"""What the server's owner gives it, and what it hears back."""

import ipaddress
import json
import re
import shlex
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.runtime.model import Model

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8765
DEFAULT_MODEL = "default"  # the name by which a request asks for whichever model is loaded
_LAST_PORT = 65_535
_FITS_A_HEADER = re.compile(r"[!-~]*")


class ModelHost(Protocol):
    """Owns the model. It may unload or replace that at any moment."""

    @property
    def model(self) -> Model | None:
        """The one that is loaded now. It is read from any thread, and must not block."""

    @property
    def is_loading(self) -> bool:
        """Whether its user has a model on the way, for which requests should wait."""

    def load(self, name: str, unwanted: threading.Event) -> Model:
        """Makes a model on disk the loaded one, or raises `CaesuraError`.

        It is called on a worker thread, while no other request runs. Once `unwanted` is set, it may raise
        `CancelledError`.
        """


@dataclass(frozen=True)
class ServerOptions:
    address: str = LOOPBACK
    port: int = DEFAULT_PORT  # 0 takes any free one
    key: str = ""
    preset: Settings | None = None  # applies to every request

    def __post_init__(self) -> None:
        if not 0 <= self.port <= _LAST_PORT:
            raise CaesuraError(f"There is no port {self.port}; choose one from 1 to {_LAST_PORT}.")
        if not _FITS_A_HEADER.fullmatch(self.key):
            raise CaesuraError("Clients could not send this key; use ASCII characters, without spaces.")
        if not self.key and not is_loopback(self.address):
            raise CaesuraError(
                f"Other computers could reach the address “{self.address}”; set a key, or use {LOOPBACK}."
            )


@dataclass(frozen=True, kw_only=True)
class RequestRecord:
    """A request that has ended. It holds no text that the client or the model wrote."""

    time: datetime  # when it arrived
    route: str  # empty for a path that the server does not have
    model: str  # empty if it was refused before it got one
    status: int  # for a stream that failed midway, that of its error; 499 if the client hung up
    prompt_tokens: int  # these three count only the replies that were finished
    cached_tokens: int
    reply_tokens: int
    seconds: float


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def curl_line(url: str, key: str = "") -> str:
    """A first request to the server at this `Server.url`, quoted for the system's shell."""
    body = {"model": DEFAULT_MODEL, "messages": [{"role": "user", "content": "Hello"}]}
    words = ["curl", f"{url}/chat/completions", "-H", "Content-Type: application/json"]
    if key:
        words += ["-H", f"Authorization: Bearer {key}"]
    words += ["-d", json.dumps(body)]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
