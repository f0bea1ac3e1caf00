"""How many cores are worth a thread, from what Linux says about them."""

import math
import statistics
from collections.abc import Collection
from pathlib import Path

# Beside the median core. Each stage waits for its last task, so a much slower one costs more than it adds.
_LEAST_SPEED = 2 / 3
_SPEED_FILES = ("cpu_capacity", "cpufreq/cpuinfo_max_freq")  # which of them tells cores apart varies


def count_useful_cores(processors: Collection[int], system: Path = Path("/sys")) -> int:
    """Among these logical processors. Those that share a core count once, and a container's quota holds."""
    folders = {system / f"devices/system/cpu/cpu{number}" for number in processors}
    slow = {folder for name in _SPEED_FILES for folder in _slow_ones(folders, name)}
    cores = {_read(folder / "topology/thread_siblings_list") or folder for folder in folders - slow}
    return max(1, min(len(cores), _quota(system) or len(cores)))


def _slow_ones(folders: set[Path], speed_file: str) -> set[Path]:
    speeds = {folder: int(text) for folder in folders if (text := _read(folder / speed_file)).isdecimal()}
    if not speeds:
        return set()
    least = _LEAST_SPEED * statistics.median_high(speeds.values())
    return {folder for folder, speed in speeds.items() if speed < least}


def _quota(system: Path) -> int | None:
    """In cores. More threads would use it up early in each period, and then all be stopped."""
    allowed, _, period = _read(system / "fs/cgroup/cpu.max").partition(" ")
    return math.ceil(int(allowed) / int(period)) if allowed.isdecimal() and period.isdecimal() else None


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
