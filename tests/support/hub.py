"""A stand-in for the Hugging Face hub, on a free local port."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

COMMIT = "c" * 40


class Hub(ThreadingHTTPServer):
    """Serves `files` as test/tiny. test/gated and test/busy refuse, and nothing else exists."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.flowing = threading.Event()  # while clear, weights stall after their first three quarters
        self.flowing.set()
        self.corrupts = False
        self.drops = 0  # so many transfers of the weights break off
        self.token = ""  # with one, test/tiny is gated


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append((self.command, path, self.headers["Range"]))
        name = path.rpartition("/")[2]
        if "test/gated" in path or (hub.token and self.headers["Authorization"] != f"Bearer {hub.token}"):
            self._send(401, b"", {"X-Error-Code": "GatedRepo"})
        elif "busy" in self.path:
            self._send(429, b"", {})
        elif path == "/api/models":
            found = [{"id": "test/tiny", "safetensors": {"total": 10**12}, "cardData": {"license": "mit"}}]
            self._send(200, json.dumps(found * ("tiny" in self.path)).encode(), {})
        elif path == "/api/models/test/tiny":
            info = {"id": "test/tiny", "sha": COMMIT, "siblings": [{"rfilename": name} for name in hub.files]}
            self._send(200, json.dumps(info).encode(), {})
        elif path.startswith("/test/tiny/resolve/") and name in hub.files:
            content = hub.files[name]
            headers = {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": COMMIT}
            start = int((self.headers["Range"] or "bytes=0-")[6:-1])
            body = content[start:][::-1] if hub.corrupts else content[start:]
            self._send(206 if start else 200, body, headers, may_stall=name.endswith("safetensors"))
        else:
            self._send(401, b"", {"X-Error-Code": "RepoNotFound"})

    do_HEAD = do_GET

    def _send(self, status, body, headers, may_stall=False):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            with suppress(OSError):
                self.wfile.write(body[: len(body) * 3 // 4])
                if may_stall and self.server.drops:
                    self.server.drops -= 1
                    return
                if may_stall:
                    self.server.flowing.wait(60)
                self.wfile.write(body[len(body) * 3 // 4 :])

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, cache, monkeypatch):
    hub = Hub(folder)
    threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    try:
        yield hub
    finally:
        hub.flowing.set()
        hub.shutdown()
        hub.server_close()
