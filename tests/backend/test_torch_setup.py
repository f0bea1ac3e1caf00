import pytest
import torch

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
        ("Linux", "575.57.08, 12.0\n", "cu129"),
        ("Windows", "576.88, 12.0\r\n", "cu130"),
        ("Linux", "580.1, 12.0\n", "cu130"),
        ("Linux", "580.1, 6.1\n580.1, 12.0\n", "cu130"),  # no build has kernels for both
        ("Linux", "510.1, 3.5\n", "cpu"),
    ],
)
def test_the_torch_build_fits_the_machine(system, nvidia, build):
    assert torch_setup.torch_build(system, nvidia) == build


@pytest.mark.skipif(
    not torch.__version__.startswith(torch_setup.TORCH.partition("==")[2]),
    reason="set-up installs another torch",
)
@pytest.mark.parametrize("system", ["Linux", "Windows"])
def test_the_build_has_kernels_for_the_card_by_torchs_own_table(system):
    for capability in (50, 61, 70, 75, 80, 86, 89, 90, 100, 120):
        for driver in (550, 575, 580):
            build = torch_setup.torch_build(system, f"{driver}.1, {capability / 10}")
            kernels = torch.cuda.PYTORCH_RELEASES_CODE_CC[f"{build[2:4]}.{build[4]}"]["x86_64"]
            assert any(code // 10 == capability // 10 and code <= capability for code in kernels)


@pytest.mark.parametrize(
    ("system", "nvidia", "advice"),
    [
        ("Windows", "576.88, 12.0", "driver 580"),
        ("Linux", "515.1, 8.6", "driver 525"),
        ("Linux", "575.57, 12.0", ""),
        ("Linux", "", ""),
    ],
)
def test_set_up_says_when_the_driver_is_too_old_for_any_build(monkeypatch, capsys, system, nvidia, advice):
    monkeypatch.setattr(torch_setup.platform, "system", lambda: system)
    monkeypatch.setattr(torch_setup, "nvidia_report", lambda: nvidia)
    monkeypatch.setattr(torch_setup, "find_spec", lambda _: True)
    monkeypatch.setattr(torch_setup, "pip_install", lambda *_, **__: True)
    torch_setup.main()
    said = capsys.readouterr().err
    assert advice in said and bool(said) == bool(advice)


@pytest.mark.parametrize(
    ("release", "processor", "cause"),
    [("15.1", "x86_64", "Apple silicon"), ("13.6", "arm64", "macOS 14"), ("15.1", "arm64", "connection")],
)
def test_a_mac_that_torch_is_not_built_for_is_told_so(monkeypatch, release, processor, cause):
    monkeypatch.setattr(torch_setup.platform, "mac_ver", lambda: (release, (), processor))
    monkeypatch.setattr(torch_setup, "pip_install", lambda *_, **__: False)
    with pytest.raises(SystemExit, match=cause):
        torch_setup.install("Darwin", None)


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
