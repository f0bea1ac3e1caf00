"""OpenAI-compatible servers on free local ports: a real llama-server, and a scripted one for faults."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest

from backend import Chat, Settings, load_model

DROP = object()
SILENCE = object()


def ask(address, path, body=None):
    data = None if body is None else json.dumps(body).encode()
    with build_opener(ProxyHandler({})).open(address + path, data, timeout=120) as answer:
        return json.load(answer)


@contextmanager
def llama_server(model, *options):
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", model, "--host", "127.0.0.1", "--port", str(port), "-t", "1", *options]
    address = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None, "llama-server did not start"
                with suppress(OSError):
                    ask(address, "/health")
                    break
                time.sleep(0.1)
            yield address
        finally:
            process.kill()


class ScriptedServer(ThreadingHTTPServer):
    """Each script is a status, a status with its JSON, or a list of steps.

    A step is a text, a whole event, bytes to send as they are, an `Event` to wait for, DROP or SILENCE.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = "large"
        self.owner = "vllm"
        self.listed = {}  # more fields of its entry in the list
        self.key = ""
        self.scripts = []
        self.bodies = []
        self.hung_up = threading.Event()

    @property
    def name(self):
        return f"{self.address}#{self.model}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_let_in = not self.server.key or self.headers["Authorization"] == f"Bearer {self.server.key}"
        models = [{"id": self.server.model, "owned_by": self.server.owner, "max_model_len": 4096}]
        models[0] |= self.server.listed
        self._answer(200 if is_let_in else 401, {"data": models})

    def do_POST(self):
        if not (body := json.loads(self.rfile.read(int(self.headers["Content-Length"])))):
            return self._answer(400)
        self.server.bodies.append(body)
        script = self.server.scripts.pop(0)
        if isinstance(script, int):
            return self._answer(script, {"error": {"message": f"No, {self.headers['Authorization']}"}})
        if isinstance(script, tuple):
            return self._answer(*script)
        self._answer(200)
        for step in script:
            if step is SILENCE and not self.rfile.read(1):
                self.server.hung_up.set()
            if step in (DROP, SILENCE):
                return None
            if isinstance(step, threading.Event):
                step.wait(60)
            elif isinstance(step, bytes):
                self.wfile.write(step)
            else:
                event = {"choices": [{"delta": {"content": step}}]} if isinstance(step, str) else step
                self.wfile.write(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n".encode())
        return self.wfile.write(b"data: [DONE]\n\n")

    def handle(self):
        with suppress(ConnectionError):  # the client hangs up at a keyword
            super().handle()

    def _answer(self, status, body=None):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def log_message(self, *_):
        pass


def answer(server, script, raw=False, **settings):
    """The message that a newly loaded model writes from this script."""
    server.scripts.append(script)
    chat = Chat(settings=Settings(**settings))
    list(load_model(server.name).reply(chat, "Hi", raw=raw))
    return chat.messages[-1]


@contextmanager
def scripted_server():
    with ScriptedServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
