"""Order, limits, hang-ups, and models that come and go."""

import gc
import shutil
import socket
import threading
import weakref

import pytest

from backend import CaesuraError
from backend.api import queue
from backend.chat.events import Text
from tests.support.scripted import Pause, ScriptedModel
from tests.support.serving import PATIENCE, ROUTES, PlaybackModel, Served, answer_from, body_for

CHAT = "/chat/completions"


def queued(served, **fields):
    """Sends a request, and waits until it is running or has its place."""
    connection = served.send(CHAT, body_for(CHAT, **fields))
    served.model.next_accepted()
    return connection


def seeds_started(model, count):
    return [model.next_started().request.settings.seed for _ in range(count)]


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def other(disk, tiny_folder, served):
    """A model on disk, which is called "other"."""
    shutil.copytree(tiny_folder, disk / "other")
    served.loader = lambda name: PlaybackModel(Text("Other"), name=name)
    served.ask("/models")
    return str(disk / "other")


def test_requests_wait_in_order_up_to_a_limit(served, gate, monkeypatch):
    monkeypatch.setattr(queue, "MAX_WAITING", 3)
    served.model = model = PlaybackModel(gate)
    connections = [queued(served, seed=seed) for seed in range(4)]

    refusal = served.send(CHAT, body_for(CHAT, stream=True)).getresponse()
    assert (refusal.status, refusal.getheader("Retry-After")) == (429, "5")
    assert model.started.qsize() == 1

    gate.set()
    assert [answer_from(connection)[0] for connection in connections] == [200] * 4
    assert seeds_started(model, 4) == [0, 1, 2, 3]


def test_as_many_run_at_once_as_the_model_takes(served, gate):
    served.model = model = PlaybackModel(gate, most_guests=3)
    choices = served.send(CHAT, body_for(CHAT, n=4, seed=10))
    assert sorted(seeds_started(model, 3)) == [10, 11, 12]
    assert model.started.empty()
    gate.set()
    usage = answer_from(choices)[1]["usage"]
    assert (usage["prompt_tokens"], usage["completion_tokens"]) == (10, 12)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ROUTES)
def test_a_hang_up_cancels_the_reply(served, gate, route, stream):
    served.model = PlaybackModel(Text("One"), gate)
    connection = served.send(route, body_for(route, stream=stream))
    generation = served.model.next_started()
    connection.close()
    assert generation.cancelled.wait(PATIENCE)
    served.record_with(route=f"/v1{route}", status=499)


def test_no_step_follows_a_hang_up(served):
    pause = Pause()
    served.model = ScriptedModel(["a", pause, "b" * 100], "Next")
    connection = served.send(CHAT, body_for(CHAT))
    assert pause.reached.wait(PATIENCE)
    read_before = served.model.engine.tokens_read
    connection.close()
    served.record_with(status=499)
    pause.set()
    usage = served.post()[1]["usage"]
    read_for_next = usage["total_tokens"] - usage["prompt_tokens_details"]["cached_tokens"]
    assert served.model.engine.tokens_read - read_before <= read_for_next + 1


def test_a_request_that_hangs_up_while_it_waits_never_runs(served, gate):
    served.model = model = PlaybackModel(gate)
    first, second, third = [queued(served, seed=seed) for seed in range(3)]
    second.close()
    served.record_with(status=499)
    gate.set()
    assert answer_from(first)[0] == answer_from(third)[0] == 200
    assert seeds_started(model, 2) == [0, 2]


def test_a_waiting_request_is_refused_without_its_turn(served):
    pause = Pause()
    served.model = ScriptedModel([pause], context=200)
    first = served.send(CHAT, body_for(CHAT))
    assert pause.reached.wait(PATIENCE)
    status, answer = served.post("/completions", prompt="x" * 300, stream=True)
    assert (status, answer["error"]["code"]) == (400, "context_length_exceeded")
    assert served.ask("/messages/count_tokens", body_for("/messages")) == (200, {"input_tokens": 21})
    pause.set()
    assert answer_from(first)[0] == 200


def stalled_stream(served):
    """Its reply is more than the sockets' buffers hold."""
    served.model = PlaybackModel(*[Text("x" * 2**20)] * 12)
    connection = served.connect()
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
    connection.request(
        "POST",
        f"/v1{CHAT}",
        b'{"model": "", "stream": true, "messages": [{"role": "user", "content": "Hi"}]}',
    )
    return connection, connection.getresponse()


def test_a_client_that_stops_reading_holds_up_no_one(served):
    _connection, response = stalled_stream(served)
    served.model.steps = [Text("Next")]
    assert served.post()[1]["choices"][0]["message"]["content"] == "Next"
    assert response.read().endswith(b"data: [DONE]\n\n")


def test_a_stop_tells_every_client_and_waits_for_none(gate):
    with Served() as served:
        _stalled = stalled_stream(served)
        served.model = PlaybackModel(gate)
        running, waiting = queued(served), queued(served)
    assert [answer_from(connection)[0] for connection in (running, waiting)] == [503, 503]
    socket.create_server(("127.0.0.1", served.port)).close()


@pytest.mark.parametrize("stream", [False, True])
def test_a_model_that_is_unloaded_in_mid_reply_gives_an_error(served, stream):
    pause = Pause()
    served.model = model = ScriptedModel(["One", pause, "Two"])
    connection = served.send(CHAT, body_for(CHAT, stream=stream))
    assert pause.reached.wait(PATIENCE)
    served.model = None
    model.scheduler.close()
    pause.set()

    status, answer = answer_from(connection)
    assert status == (200 if stream else 503)
    assert (answer[-1] if stream else answer)["error"]["code"] == "model_unloaded"
    assert "'finish_reason': '" not in str(answer)
    assert served.post()[1]["error"]["code"] == "no_model"


def test_the_server_does_not_keep_a_model_alive(served):
    served.post()
    gone = threading.Event()
    weakref.finalize(served.model, gone.set)
    served.model = PlaybackModel()
    served.post()
    gc.collect()
    assert gone.is_set()


def test_another_model_is_loaded_once_the_running_replies_have_ended(served, other, gate, monkeypatch):
    served.model = PlaybackModel(gate, Text("First"), most_guests=8)
    first = queued(served)
    joined = threading.Semaphore(0)
    add = queue.JobQueue.add
    monkeypatch.setattr(queue.JobQueue, "add", lambda *arguments: (add(*arguments), joined.release()))
    later = []
    for name in ("other", "default", other):
        later.append(served.send(CHAT, body_for(CHAT, model=name)))
        assert joined.acquire(timeout=PATIENCE)
    assert served.loads == []

    gate.set()
    assert answer_from(first)[1]["choices"][0]["message"]["content"] == "First"
    assert [answer_from(connection)[1]["model"] for connection in later] == [other] * 3
    assert served.loads == [other]
    assert [model["id"] for model in served.ask("/models")[1]["data"]].count(other) == 1


def test_a_load_that_fails_is_tried_once_and_the_queue_goes_on(served, other):
    def refuse(name):
        raise CaesuraError("It does not fit; choose a smaller one.")

    served.loader = refuse
    status, answer = served.post(model="OTHER", n=3, stream=True)
    assert (status, answer["error"]["message"]) == (500, "It does not fit; choose a smaller one.")
    assert served.loads == [other]
    assert served.post()[0] == 200


def test_only_listed_models_can_be_named(served, other, tiny_folder, server):
    assert [model["id"] for model in served.ask("/models")[1]["data"]][:2] == ["test/playback", "other"]
    for name in ("owner/not-here", "othre", str(tiny_folder), server.name):
        status, answer = served.post(model=name)
        assert (status, answer["error"]["code"]) == (404, "model_not_found")

    shutil.rmtree(other)
    assert served.post(model="other")[0] == 404
    assert served.loads == []


@pytest.mark.parametrize("name", ["default", "", "gpt-4o-mini", "claude-haiku-4-5", "o3"])
def test_names_that_stand_for_the_loaded_model(served, name):
    assert served.post(model=name)[1]["model"] == "test/playback"


def test_a_folder_that_the_user_loaded_can_be_named_again(served, other, disk, tiny_folder):
    unlisted = str(shutil.copytree(tiny_folder, disk / ".hidden"))
    served.model = PlaybackModel(name=unlisted)
    assert served.post(model="other")[1]["model"] == other
    assert served.post(model=unlisted)[1]["model"] == unlisted
