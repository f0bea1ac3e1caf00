"""How work is divided among threads, and how many there are."""

from itertools import count

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backend.engines.cpu.kernels import threads as pool
from backend.engines.cpu.kernels.claims import claimed_tasks
from backend.engines.cpu.kernels.cores import count_useful_cores


@given(tasks=st.integers(0, 5000), threads=st.integers(1, 64))
def test_the_claims_give_out_each_task_once_in_ever_shorter_runs(tasks, threads):
    runs = []
    for claim in count():
        run = range(*claimed_tasks(claim, tasks, threads))
        if not run:
            break
        runs.append(run)
    assert [task for run in runs for task in run] == list(range(tasks))
    assert not any(range(*claimed_tasks(claim + late, tasks, threads)) for late in range(threads))

    lengths = [len(run) for run in runs]
    assert lengths == sorted(lengths, reverse=True)
    assert lengths[-threads:] == [1] * min(tasks, threads)


def core(siblings=1, capacity=None, megahertz=None):
    return siblings, {"cpu_capacity": capacity, "cpufreq/cpuinfo_max_freq": megahertz and 1000 * megahertz}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def describe_cores(system, cores):
    """Writes what Linux would, and gives the numbers of the logical processors."""
    first = 0
    for siblings, speeds in cores:
        for number in range(first, first + siblings):
            folder = system / f"devices/system/cpu/cpu{number}"
            write(folder / "topology/thread_siblings_list", f"{first}-{first + siblings - 1}")
            for name, speed in speeds.items():
                if speed:
                    write(folder / name, speed)
        first += siblings
    return range(first)


PERFORMANCE_AND_EFFICIENT = [core(2, 1024, 4800)] * 6 + [core(1, 1024, 3800)] * 8
PROCESSORS = {
    "equal cores of two threads": ([core(2, megahertz=5000)] * 8, 8),
    "efficient cores": (PERFORMANCE_AND_EFFICIENT, 14),
    "and low-power cores": (PERFORMANCE_AND_EFFICIENT + [core(1, 1024, 2500)] * 2, 14),
    "big and little": ([core(1, 1024, 2400)] * 4 + [core(1, 414, 1800)] * 4, 4),
    "one prime core": ([core(capacity=1024)] + [core(capacity=600)] * 5, 6),
    "no speeds given": ([core()] * 3, 3),
}


@pytest.mark.parametrize(("cores", "expected"), PROCESSORS.values(), ids=PROCESSORS)
def test_each_core_gets_a_thread_unless_it_is_much_slower(tmp_path, cores, expected):
    assert count_useful_cores(describe_cores(tmp_path, cores), tmp_path) == expected


def test_only_the_processors_that_the_process_may_use_count(tmp_path):
    describe_cores(tmp_path, [core(2, 1024)] * 4 + [core(1, 400)] * 4)
    assert count_useful_cores({0, 1, 2}, tmp_path) == 2
    assert count_useful_cores({8, 9, 10}, tmp_path) == 3


@pytest.mark.parametrize(
    ("quota", "expected"),
    [("max 100000", 8), ("250000 100000", 3), ("1000 100000", 1), ("6400000 100000", 8), ("", 8)],
)
def test_a_container_gets_no_more_threads_than_its_quota(tmp_path, quota, expected):
    write(tmp_path / "fs/cgroup/cpu.max", quota)
    assert count_useful_cores(range(8), tmp_path) == expected


def test_a_thread_count_that_the_user_chose_is_kept(monkeypatch):
    monkeypatch.setattr(pool, "count_useful_cores", lambda processors: 1)
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))
    assert pool.start_threads() == min(torch.get_num_threads(), pool.numba.config.NUMBA_NUM_THREADS)
