"""A server for a model that is loaded already, and a plain client."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit

from backend.api.options import ServerOptions
from backend.api.server import Server
from backend.errors import CaesuraError
from backend.runtime.model import Model

_PATIENCE = 600  # seconds


@dataclass
class OneModel:
    model: Model

    def load(self, name: str) -> Model:
        raise CaesuraError("A benchmark keeps its model; name the loaded one.")


@contextmanager
def serving(model: Model) -> Iterator[str]:
    """Gives the server's URL."""
    server = Server(OneModel(model), ServerOptions(port=0))
    server.start()
    try:
        yield server.url
    finally:
        server.stop(_PATIENCE)


def send(url: str, route: str, body: object, headers: dict[str, str] | None = None) -> HTTPConnection:
    """Gives a new connection, from which nothing has been read."""
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=_PATIENCE)
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection.request("POST", address.path + route, data, headers or {})
    return connection
