"""A stand-in for the Hugging Face hub, on a free local port."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

COMMIT = "c" * 40


class Hub(ThreadingHTTPServer):
    """Serves `files` as test/tiny and test/tiny-GGUF. test/gated and test/busy refuse; no other exists."""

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
        self.expired_token = ""  # every request that carries it is refused
        self.refusals = []  # for each of the next requests, a status with its headers, or None
        self.redirects = False  # weights are then fetched from elsewhere, as on the real hub
        self.sizes = {}  # what the API says of some files, in place of their true sizes
        self.details = {}  # more of what the API says of test/tiny
        self.found = [
            {
                "id": "test/tiny",
                "pipeline_tag": "text-generation",
                "safetensors": {"total": 10**13},
                "cardData": {"license": "mit"},
            }
        ]

    def offer(self, path):
        """Serves a model's folder or GGUF file in place of the one before."""
        paths = [path] if path.is_file() else path.iterdir()
        self.files = {each.name: each.read_bytes() for each in paths}

    def summary(self, with_sizes=False):
        siblings = [{"rfilename": name} for name in self.files]
        if with_sizes:
            sizes = {name: len(content) for name, content in self.files.items()} | self.sizes
            siblings = [{"rfilename": name, "size": sizes[name]} for name in self.files]
        return {"id": "test/tiny", "sha": COMMIT, "siblings": siblings} | self.details

    def fetched(self):
        """The names of the files whose content was asked for."""
        asked = (path for method, path, _ in self.requests if method == "GET")
        return {path.partition(f"{COMMIT}/")[2] for path in asked if COMMIT in path}


def publish_quantisations(hub, content):
    """A repository as quantisers publish one for a model of 8 billion parameters. Each file is `content`."""
    gigabytes = {
        "m-Q8_0.gguf": 8.54,
        "m-Q6_K.gguf": 6.6,
        "m-Q4_K_M.gguf": 4.92,
        "m-Q4_0.gguf": 4.68,
        "m-Q2_K.gguf": 3.18,
        "m-IQ2_M.gguf": 2.94,
        "BF16/m-00001-of-00002.gguf": 10,
        "BF16/m-00002-of-00002.gguf": 6.07,
        "Q5_K_M/m-00001-of-00002.gguf": 3,  # its upload was broken off
        "mmproj-m-F16.gguf": 0.8,
        "m-imatrix.gguf": 0.005,
    }
    hub.files = dict.fromkeys(gigabytes, content)
    hub.sizes = {name: round(size * 10**9) for name, size in gigabytes.items()}
    hub.details = {"gguf": {"architecture": "llama", "total": 8_030_000_000, "context_length": 131_072}}
    hub.found = [hub.summary()]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        path = self.path.partition("?")[0].replace("test/tiny-GGUF", "test/tiny")
        hub.requests.append((self.command, path, self.headers["Range"]))
        name = path.partition(f"{COMMIT}/")[2]
        refusal = hub.refusals.pop(0) if hub.refusals else None
        if refusal:
            self._send(refusal[0], b"", refusal[1])
        elif self.headers["Authorization"] == f"Bearer {hub.expired_token}":
            self._send(401, b"", {"X-Error-Message": "Invalid credentials in Authorization header"})
        elif "test/gated" in path or (hub.token and self.headers["Authorization"] != f"Bearer {hub.token}"):
            self._send(401, b"", {"X-Error-Code": "GatedRepo"})
        elif "busy" in self.path:
            self._send(429, b"", {"Retry-After": "300"})
        elif path == "/api/models":
            self._send(200, json.dumps(hub.found if "tiny" in self.path else []).encode(), {})
        elif path == "/api/models/test/tiny":
            self._send(200, json.dumps(hub.summary(with_sizes="blobs=true" in self.path)).encode(), {})
        elif hub.redirects and path.startswith("/test/tiny/resolve/") and name in hub.files:
            content = hub.files[name]
            linked = {
                "X-Linked-Etag": f'"{hashlib.sha256(content).hexdigest()}"',
                "X-Linked-Size": len(content),
            }
            is_large = name.endswith("safetensors")
            self._send(302, b"Moved", {"Location": f"/store/{COMMIT}/{name}"} | (linked if is_large else {}))
        elif path.startswith(("/test/tiny/resolve/", "/store/")) and name in hub.files:
            content = hub.files[name]
            headers = {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": COMMIT}
            start = int((self.headers["Range"] or "bytes=0-")[6:-1])
            body = content[start:][::-1] if hub.corrupts else content[start:]
            self._send(206 if start else 200, body, headers, may_stall=name.endswith(("safetensors", "gguf")))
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
