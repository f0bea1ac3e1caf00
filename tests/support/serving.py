"""Caesura's own server on a free local port, with a model that a test can change."""

import http.client
import json
import queue
import threading
from dataclasses import replace
from functools import cached_property

from backend.api.options import ServerOptions
from backend.api.server import Server
from backend.chat.events import Finished, FinishReason
from backend.chat.settings import Settings
from backend.loading.info import ModelInfo
from backend.runtime.model import Model

HI = [{"role": "user", "content": "Hi"}]
# The least that each route takes, and the field that limits its reply.
ROUTES = {
    "/chat/completions": ({"messages": HI}, "max_tokens"),
    "/completions": ({"prompt": "Hi", "max_tokens": 1000}, "max_tokens"),
    "/responses": ({"input": "Hi"}, "max_output_tokens"),
    "/messages": ({"messages": HI, "max_tokens": 1000}, "max_tokens"),
}
PATIENCE = 60  # seconds


def body_for(route, **fields):
    return {"model": "default", **ROUTES[route][0], **fields}


class Served:
    """It is the server's host too."""

    def __init__(self, model=None, **options):
        self.model = model
        self.is_loading = False
        self.loads = []
        self.loader = None
        self.records = queue.Queue()
        self.server = Server(self, ServerOptions(port=0, **options), lambda record: self.records.put(record))
        self.server.start()
        self.url = self.server.url
        self.port = int(self.url.removesuffix("/v1").rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert self.server.stop(PATIENCE)

    def load(self, name, unwanted):
        self.loads.append(name)
        self.model = self.loader(name)
        return self.model

    @cached_property
    def openai(self):
        import openai

        http_client = openai.DefaultHttpxClient(trust_env=False)
        key = self.server.options.key or "none"
        return openai.OpenAI(base_url=self.url, api_key=key, max_retries=0, http_client=http_client)

    @cached_property
    def anthropic(self):
        import anthropic

        http_client = anthropic.DefaultHttpxClient(trust_env=False)
        key = self.server.options.key or "none"
        url = self.url.removesuffix("/v1")
        return anthropic.Anthropic(base_url=url, api_key=key, max_retries=0, http_client=http_client)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def send(self, route, body=None, headers=None):
        """Gives the connection, from which nothing has been read."""
        connection = self.connect()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", f"/v1{route}", data, headers or {})
        return connection

    def ask(self, route, body=None, headers=None):
        return answer_from(self.send(route, body, headers))

    def post(self, route="/chat/completions", **fields):
        return self.ask(route, body_for(route, **fields))

    def record_with(self, **wanted):
        """Waits for it."""
        while True:
            record = self.records.get(timeout=PATIENCE)
            if all(getattr(record, name) == value for name, value in wanted.items()):
                return record


def answer_from(connection):
    """The status, and the JSON or the data of a stream's events."""
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    if not response.getheader("Content-Type").startswith("text/event-stream"):
        return response.status, json.loads(text)
    data = [line.removeprefix("data: ") for line in text.splitlines() if line.startswith("data: ")]
    return response.status, [one if one == "[DONE]" else json.loads(one) for one in data]


class Playback:
    """Gives these events. At a `threading.Event` among them it waits, unless it is cancelled."""

    def __init__(self, request, steps, started):
        self.request = request
        self.settings = request.settings
        self.cancelled = threading.Event()
        self._steps = steps
        self._started = started
        self._events = self._play()

    def cancel(self):
        self.cancelled.set()

    close = cancel

    def __iter__(self):
        return self

    def __next__(self):
        return next(self._events)

    def _play(self):
        self._started.put(self)
        ending = Finished(reason=FinishReason.END_OF_TURN, prompt_tokens=10, cached_tokens=4, reply_tokens=3)
        for step in self._steps:
            if isinstance(step, threading.Event):
                while not (step.wait(0.005) or self.cancelled.is_set()):
                    pass
            elif isinstance(step, FinishReason):
                ending = replace(ending, reason=step)
            else:
                yield step
        yield replace(ending, reason=FinishReason.CANCELLED) if self.cancelled.is_set() else ending


class PlaybackModel(Model):
    """It shows the requests that it gets, and can write several replies at once."""

    most_guests = 1
    tokens_in_use = prompt_of = inspect = None

    def __init__(self, *steps, name="test/playback", most_guests=1):
        facts = {"device": "cpu", "int8": False, "float_format": "", "engine": "", "weight_bytes": 0}
        super().__init__(
            ModelInfo(name=name, context_length=99, max_context_length=99, defaults=Settings(), **facts)
        )
        self.most_guests = most_guests
        self.steps = steps
        self.requests = []
        self.started = queue.Queue()  # of generations
        self.accepted = queue.Queue()  # of requests, also those that are only checked

    def generate(self, request):
        self.requests.append(request)
        self.accepted.put(request)
        return Playback(request, self.steps, self.started)

    def count_tokens(self, text):
        return len(text.split())

    def next_started(self):
        return self.started.get(timeout=PATIENCE)

    def next_accepted(self):
        return self.accepted.get(timeout=PATIENCE)
