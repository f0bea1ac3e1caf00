"""A program can tell from an error's field whether trying again may help."""

import threading

import pytest

from backend import CaesuraError
from backend.errors import WayOut
from backend.remote.client import Client


@pytest.mark.parametrize(
    ("script", "way_out"),
    [
        (429, WayOut.TRY_AGAIN),
        (500, WayOut.TRY_AGAIN),
        ([{"error": {"message": "It broke"}}], WayOut.TRY_AGAIN),
        ([{"choices": "none"}], WayOut.TRY_AGAIN),
        (400, None),
        (401, None),
        (404, None),
        (413, None),
    ],
)
def test_only_a_cause_that_may_pass_offers_to_try_again(server, script, way_out):
    server.scripts.append(script)
    with pytest.raises(CaesuraError) as caught:
        list(Client(server.address).stream("/chat/completions", {"model": "large"}, threading.Event()))
    assert caught.value.way_out is way_out
