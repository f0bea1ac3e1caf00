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

DROP, SILENCE = object(), object()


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
    """Each script is a status, or a list of texts, whole events, DROP and SILENCE."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        self.name, self.owner, self.key = f"{self.address}#large", "vllm", ""
        self.scripts, self.bodies, self.hung_up = [], [], threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_let_in = not self.server.key or self.headers["Authorization"] == f"Bearer {self.server.key}"
        models = [{"id": "large", "owned_by": self.server.owner, "max_model_len": 4096}]
        self._answer(200 if is_let_in else 401, {"data": models})

    def do_POST(self):
        if not (body := json.loads(self.rfile.read(int(self.headers["Content-Length"])))):
            return self._answer(400)
        self.server.bodies.append(body)
        script = self.server.scripts.pop(0)
        if isinstance(script, int):
            return self._answer(script, {"error": {"message": f"No, {self.headers['Authorization']}"}})
        self._answer(200)
        for step in script:
            if step is SILENCE and not self.rfile.read(1):
                self.server.hung_up.set()
            if step in (DROP, SILENCE):
                return None
            event = {"choices": [{"delta": {"content": step}}]} if isinstance(step, str) else step
            self.wfile.write(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n".encode())
        return self.wfile.write(b"data: [DONE]\n\n")

    def _answer(self, status, body=None):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server():
    with ScriptedServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
