import os

import pytest

from relnet.runtime.resource_limits import allowed_cores, allowed_memory

V1 = "4:memory:/pods/a\n3:cpu,cpuacct:/pods/a\n1:name=systemd:/\n"


@pytest.fixture(autouse=True)
def large_host(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)), raising=False)


def system(root, groups, files):
    paths = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}
    for name, content in paths.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return root


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/\n", {"cpu.max": "400000 100000\n"}, 4),
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "12800000 100000\n"}, 64),
        ("0::/pods/a\n", {"pods/a/cpu.max": "max 100000", "pods/cpu.max": "300000 100000"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        (V1, {"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "50000\n"}, 2),
    ],
)
def test_cores_are_the_least_that_any_enclosing_group_allows(tmp_path, groups, files, cores):
    assert allowed_cores(system(tmp_path, groups, files)) == cores


@pytest.mark.parametrize(
    ("groups", "name"), [("0::/\n", "memory.max"), (V1, "memory/pods/a/memory.limit_in_bytes")]
)
def test_memory_is_the_containers(tmp_path, groups, name):
    assert allowed_memory(system(tmp_path, groups, {name: "536870912\n"})) == 2**29


def test_without_limits_it_is_the_machine(tmp_path):
    whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    assert (allowed_cores(tmp_path), allowed_memory(tmp_path)) == (64, whole)
    assert allowed_memory(system(tmp_path, "0::/\n", {"memory.max": "max\n"})) == whole
