import pytest

from backend import torch_setup


@pytest.mark.parametrize(
    ("system", "nvidia", "build"),
    [
        ("Linux", "", "cpu"),
        ("Windows", "", "cpu"),
        ("Darwin", "", None),
        ("Windows", "581.29, 8.9\r\n", "cu130"),
        ("Linux", "550.54.15, 8.6\n", "cu126"),
        ("Linux", "580.1, 8.6\n580.1, 6.1\n", "cu126"),
        ("Linux", "580.1, [N/A]\n", "cu126"),
    ],
)
def test_the_torch_build_fits_the_machine(system, nvidia, build):
    assert torch_setup.torch_build(system, nvidia) == build


@pytest.mark.parametrize(
    ("system", "build", "wanted"),
    [("Windows", "cu130", True), ("Windows", "cpu", False), ("Linux", "cu130", False)],
)
def test_triton_is_added_on_windows_with_a_gpu(monkeypatch, system, build, wanted):
    installed = []
    monkeypatch.setattr(torch_setup, "pip_install", lambda *words, **_: installed.append(words[-1]) or True)
    torch_setup.install(system, build)
    assert installed[0].endswith(f"+{build}")
    assert any(name.startswith("triton-windows") for name in installed) == wanted


def test_mending_does_not_claim_success_when_the_build_cannot_be_fetched(monkeypatch):
    monkeypatch.setattr(torch_setup, "pip_install", lambda *words, **_: words == (torch_setup.TORCH,))
    with pytest.raises(SystemExit, match="cu130 build of torch could not be fetched"):
        torch_setup.install("Linux", "cu130")
