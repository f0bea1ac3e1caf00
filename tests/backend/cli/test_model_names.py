import json

from tests.support.gguf_files import save_as_gguf
from tests.support.hub import publish_quantisations


def test_a_quantisation_can_be_named(cli, hub, tiny_folder, tmp_path):
    publish_quantisations(hub, save_as_gguf(tiny_folder, tmp_path / "a.gguf").read_bytes())
    status, out, _ = cli("ask", "Hi", "--model", "test/tiny:Q6_K", "--max-tokens", 2, "--json")
    assert (bool(status), json.loads(out)["reply_tokens"], hub.fetched()) == (False, 2, {"m-Q6_K.gguf"})

    status, _, err = cli("ask", "Hi", "--model", "test/tiny:Q3_K_S")
    assert status and "choose one of Q8_0, Q6_K" in err
