"""Installs the torch build that fits this machine into the Python that runs this file.

`run.py` runs it before anything else is installed, so it uses the standard library alone.
"""

import platform
import subprocess
import sys
from importlib.util import find_spec

TORCH = "torch==2.13.0"
TORCH_INDEX = "https://download.pytorch.org/whl/"
# On Linux, torch's CUDA builds bring the Triton release that goes with them.
TRITON_FOR_WINDOWS = "triton-windows>=3.7,<3.8"


def nvidia_report(fields: str = "driver_version,compute_cap") -> str:
    """A line for each card."""
    query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        return subprocess.check_output(query, text=True, timeout=20, creationflags=hidden).strip()
    except (OSError, subprocess.SubprocessError):
        return ""


def torch_build(system: str, nvidia: str) -> str | None:
    """The build's name on PyTorch's index, or None where PyPI's is the one to take."""
    if system == "Darwin":
        return None
    if not nvidia.strip():
        return "cpu"
    try:
        cards = [line.split(",") for line in nvidia.strip().splitlines()]
        # CUDA 13 needs driver 580, and no longer supports cards older than Turing.
        is_recent = all(int(driver.split(".")[0]) >= 580 and float(level) >= 7.5 for driver, level in cards)
    except ValueError:
        is_recent = False
    return "cu130" if is_recent else "cu126"


def mending_command() -> str:
    # The window runs under pythonw, which would show nothing of the install.
    python = sys.executable.replace("pythonw.exe", "python.exe")
    return f'"{python}" -m backend.torch_setup' if " " in python else f"{python} -m backend.torch_setup"


def pip_install(*arguments: str, quiet: bool = False) -> bool:
    output = subprocess.DEVNULL if quiet else sys.stderr
    command = [sys.executable, "-m", "pip", "install", *arguments]
    return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) == 0


def has_torch() -> bool:
    from importlib.metadata import distributions  # slow to import, and the window imports this module

    return any(distributions(name="torch"))


def install(system: str, build: str | None) -> None:
    exact = f"{TORCH}+{build}"
    # A wheel that pip's own settings point to saves the download.
    if build and not (
        pip_install("--no-deps", "--no-index", exact, quiet=True)
        or pip_install("--no-deps", "--retries", "2", "--index-url", TORCH_INDEX + build, exact)
    ):
        if has_torch():
            sys.exit(f"The {build} build of torch could not be fetched; check your connection and try again.")
        print(f"The {build} build of torch could not be fetched, so PyPI's is used instead.", file=sys.stderr)
    if not pip_install(TORCH):  # after a build from above, this adds only what it depends on
        sys.exit("torch could not be installed; check your connection and run this again.")
    if system == "Windows" and build != "cpu" and not pip_install(TRITON_FOR_WINDOWS):
        print("Triton could not be installed, so the GPU will run more slowly.", file=sys.stderr)


if __name__ == "__main__":
    if not find_spec("pip"):  # uv and pipx leave it out
        subprocess.call([sys.executable, "-m", "ensurepip"])
    install(platform.system(), torch_build(platform.system(), nvidia_report()))
