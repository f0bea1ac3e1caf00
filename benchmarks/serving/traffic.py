"""The mixed requests of the soak test. Each kind tells whether it got the answer that it should."""

import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any

from backend.api.guards import MAX_BODY_BYTES
from benchmarks.serving.common import send

_CHAT = "/chat/completions"
_TOPICS = ("rivers", "chess", "bread", "stars", "trains", "bees", "glass", "maps")
_CITY = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
_EXTRAS: tuple[dict[str, Any], ...] = (
    {"stop": ["."]},
    {"avoid": ["the"]},
    {"n": 2},
    {"logprobs": True, "top_logprobs": 2},
    {"json_schema": _CITY},
    {
        "tools": [{"type": "function", "function": {"name": "go", "parameters": _CITY}}],
        "tool_choice": "required",
    },
)
_STREAM_ENDS = {
    _CHAT: (b"data: [DONE]",),
    "/completions": (b"data: [DONE]",),
    "/responses": (b"event: response.completed", b"event: response.incomplete"),
    "/messages": (b"event: message_stop",),
}
_BAD_BODIES = (
    b"",
    b"{",
    b"[]",
    b"\xff\xfe\xfd",
    b'{"model": 1}',
    b'{"model": "", "messages": [{}]}',
    b"[" * 9999,
)


def _body(route: str, chance: random.Random, **fields: Any) -> dict[str, Any]:
    question = f"Tell me {chance.randrange(1000)} things about {chance.choice(_TOPICS)}."
    body = {"model": "default", "max_tokens": chance.randint(1, 8), "stream": chance.random() < 0.5}
    if route == "/completions":
        return body | {"prompt": question} | fields
    name = "input" if route == "/responses" else "messages"
    return body | {name: [{"role": "user", "content": question}]} | fields


def _is_answered(url: str, route: str, body: dict[str, Any], pause: float = 0) -> bool:
    with closing(send(url, route, body)) as connection:
        response = connection.getresponse()
        time.sleep(pause)
        answer = response.read()
    is_whole = not body["stream"] or any(end in answer for end in _STREAM_ENDS[route])
    return response.status == 200 and is_whole


def _status(url: str, body: object, headers: dict[str, str] | None = None) -> int:
    with closing(send(url, _CHAT, body, headers)) as connection:
        return connection.getresponse().status


def plain(url: str, chance: random.Random) -> bool:
    route = chance.choice(list(_STREAM_ENDS))
    return _is_answered(url, route, _body(route, chance))


def steered(url: str, chance: random.Random) -> bool:
    return _is_answered(url, _CHAT, _body(_CHAT, chance, **chance.choice(_EXTRAS)))


def slow_reader(url: str, chance: random.Random) -> bool:
    return _is_answered(url, _CHAT, _body(_CHAT, chance, stream=True), pause=1)


def early_hang_up(url: str, chance: random.Random) -> bool:
    route = chance.choice(list(_STREAM_ENDS))
    with closing(send(url, route, _body(route, chance, max_tokens=2000))):
        time.sleep(chance.random() / 4)
    return True  # it leaves before any answer, so only the server's log can tell


def hang_up_in_mid_stream(url: str, chance: random.Random) -> bool:
    route = chance.choice(list(_STREAM_ENDS))
    body = _body(route, chance, max_tokens=2000, stream=True)
    with closing(send(url, route, body)) as connection, connection.getresponse() as response:
        return response.status == 200 and bool(response.readline())


def bad_body(url: str, chance: random.Random) -> bool:
    return _status(url, chance.choice(_BAD_BODIES)) == 400


def too_long(url: str, chance: random.Random) -> bool:
    return _status(url, _body(_CHAT, chance, context_length=16)) == 400


def too_large(url: str, chance: random.Random) -> bool:
    return _status(url, b"", {"Content-Length": str(MAX_BODY_BYTES + 1)}) == 413


def foreign_origin(url: str, chance: random.Random) -> bool:
    return _status(url, _body(_CHAT, chance), {"Origin": "https://pages.example"}) == 403


_SHARES: dict[Callable[[str, random.Random], bool], int] = {
    plain: 45,
    steered: 15,
    slow_reader: 3,
    early_hang_up: 10,
    hang_up_in_mid_stream: 10,
    bad_body: 10,
    too_long: 3,
    too_large: 2,
    foreign_origin: 2,
}


def _one_request(url: str, seed: int) -> str:
    """Gives the name of its kind if it went wrong."""
    chance = random.Random(seed)
    (kind,) = chance.choices(list(_SHARES), list(_SHARES.values()))
    return "" if kind(url, chance) else kind.__name__


def run_clients(url: str, seeds: range, clients: int) -> Counter[str]:
    """Makes a request for each seed, and counts those that went wrong, by kind."""
    with ThreadPoolExecutor(clients) as pool:
        return Counter(filter(None, pool.map(partial(_one_request, url), seeds)))
