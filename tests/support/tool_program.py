"""A tool server that misbehaves on request. It needs no `mcp` package, so it starts in a moment.

    python tool_program.py DIARY [mute]

It notes its start, each call and each cancellation in the file DIARY.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TOOLS = ["echo", "fail", "die", "hang", "wait", "big", "flood", "picture", "variable", "breed", "grow"]
STUBBORN = (
    "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(600)"
)


def note(**entry):
    with Path(sys.argv[1]).open("a") as diary:
        diary.write(json.dumps(entry) + "\n")


def text(words, is_error=False):
    return {"content": [{"type": "text", "text": words}], "isError": is_error}


def breed():
    """Starts a child and a daemon, and from now on none of the three goes when it is asked to."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids = [os.getpid(), os.getppid()]
    for is_daemon in (False, True):
        command = [sys.executable, "-S", "-c", STUBBORN]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=is_daemon)
        child.stdout.readline()
        pids.append(child.pid)
    return text(json.dumps(pids))


def call(name, arguments):
    note(call=name, arguments=arguments)
    match name:
        case "echo":
            return text(arguments.get("text", ""))
        case "fail":
            return text("No such city.", is_error=True)
        case "die":
            print("Starting up\nThe disk is on fire", os.getenv("API_KEY", ""), file=sys.stderr, flush=True)
            os._exit(3)
        case "wait":
            while not Path(sys.argv[1]).with_suffix(".released").exists():
                time.sleep(0.01)
            return text("Waited.")
        case "big":
            return text("word " * 200_000)
        case "flood":
            while True:
                sys.stdout.write("x" * 1_000_000)
        case "picture":
            image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
            link = {"type": "resource_link", "name": "notes", "uri": "file:///notes.txt"}
            return {"content": [image, link]}
        case "variable":
            return text(os.getenv(arguments["name"], "unset"))
        case "breed":
            return breed()
        case "grow":
            TOOLS.append("grown")
            return text("Done.")
    return None


def answer(method, parameters):
    if method == "initialize":
        about = {"name": "trial", "version": "1"}
        offers = {"tools": {"listChanged": True}}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": offers, "serverInfo": about}}
    if method == "tools/list":  # in two pages
        names = TOOLS[4:] if parameters.get("cursor") else TOOLS[:4]
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        return {
            "result": {"tools": tools} if parameters.get("cursor") else {"tools": tools, "nextCursor": "2"}
        }
    if method == "tools/call":
        result = call(parameters["name"], parameters.get("arguments") or {})
        return result and {"result": result}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main():
    note(started=os.getpid(), words=sys.argv[2:], folder=str(Path.cwd()))
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "notifications/cancelled":
            note(cancelled=True)
        if "id" in request and "mute" not in sys.argv:
            response = answer(request["method"], request.get("params") or {})
            if response:
                print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
    if signal.getsignal(signal.SIGTERM) is signal.SIG_IGN:
        time.sleep(600)


if __name__ == "__main__":
    main()
