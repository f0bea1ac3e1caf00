from backend.storage import chat_caches


def test_caches_are_measured_cleared_and_switched_off(cli):
    cache = chat_caches.folder_for("chat", "model")
    cache.mkdir(parents=True)
    (cache / "pages").write_bytes(bytes(2_000_000))
    assert "take 2 MB of" in cli("caches")[1]
    assert "take 0 MB of" in cli("caches", "--clear")[1] and not cache.exists()
    assert "No caches are kept" in cli("caches", "--off")[1] and not chat_caches.is_on()
    assert "take 0 MB of" in cli("caches", "--on")[1]
