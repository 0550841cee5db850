"""Promoting, rolling back, pruning and removing, in a folder and on S3."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from relnet.errors import InputError
from relnet.registry import layout, pruning
from relnet.registry.store import open_store
from tests.helpers.archives import publish, version_of
from tests.helpers.support import json_lines, relnet


def versions(store):
    return [record.version for record in store.records(["qa1"])]


@pytest.mark.slow
def test_the_commands_take_a_task_through_its_life(store):
    def run(*arguments, status=0):
        return relnet(*arguments, "--store", store.location, "--json", status=status)

    first, second, third, fourth = (publish(store, "qa1").version for _ in range(4))

    assert json_lines(run("rollback", "--task", 1))[0]["version"] == third
    assert [(r["version"], r["held"]) for r in json_lines(run("list")) if r["current"]] == [
        (third, True)
    ]
    assert "rollback needs" in run("remove", "--task", 1, "--version", second, status=2).stderr
    assert len(json_lines(run("prune", "--keep", 0, "--dry-run"))) == 2
    assert len(versions(store)) == 4
    assert [row["version"] for row in json_lines(run("prune", "--keep", 1))] == [first]
    run("promote", "--task", 1, "--version", fourth)
    assert (store.current("qa1").version, store.current("qa1").held) == (fourth, False)
    assert [(row["action"], row["version"]) for row in json_lines(run("list", "--history"))][
        3:
    ] == [
        ("promote", fourth),
        ("rollback", third),
        ("promote", fourth),
    ]
    run("remove", "--task", 1)
    assert (store.objects.keys("tasks/"), store.was_removed("qa1")) == ([], True)
    publish(store, "qa1")
    assert not store.was_removed("qa1")


def test_rollbacks_go_further_back_each_time_and_pass_over_a_damaged_version(store):
    first, damaged, third, _ = (publish(store, "qa1").version for _ in range(4))
    store.objects.put(layout.archive_key("qa1", damaged), b"cut")

    assert [store.rollback("qa1").version for _ in range(2)] == [third, first]
    with pytest.raises(InputError, match="no earlier version"):
        store.rollback("qa1")
    assert store.current("qa1").version == first


def test_after_any_pruning_a_rollback_still_works(store):
    _, needed, damaged, current = (publish(store, "qa1").version for _ in range(4))
    store.objects.put(layout.archive_key("qa1", damaged), b"cut")
    store.add(version_of("qa1"))

    list(pruning.prune(store, "qa1", keep=0))

    assert versions(store) == [needed, damaged, current]
    assert store.rollback("qa1").version == needed


def test_a_version_that_is_promoted_while_it_is_pruned_survives(store, monkeypatch):
    old = store.add(version_of("qa1"))
    publish(store, "qa1")
    delete = store.objects.delete

    def promote_first(key):
        monkeypatch.setattr(store.objects, "delete", delete)
        store.promote(old)
        delete(key)

    monkeypatch.setattr(store.objects, "delete", promote_first)

    assert list(pruning.prune(store, "qa1", keep=0)) == []
    assert store.load("qa1").description.version == old.version


def test_pruning_clears_old_leftovers_but_not_an_upload_under_way(store):
    publish(store, "qa1")
    old = layout.archive_key("qa1", "20200101T000000.000Z-000000")
    new = layout.archive_key("qa1", version_of("qa1").description.version)
    for key in (old, new):
        store.objects.put(key, b"")

    list(pruning.prune(store, "qa1", keep=5))

    assert (store.objects.get(old), store.objects.get(new)) == (None, b"")


@pytest.mark.slow
def test_eight_publishers_at_once_all_end_up_in_the_pointer(store):
    stores = [open_store(store.location) for _ in range(8)]

    with ThreadPoolExecutor(8) as pool:
        published = sorted(r.version for r in pool.map(lambda own: publish(own, "qa1"), stores))

    pointer = store.current("qa1")
    assert versions(store) == sorted([pointer.version, *pointer.previous]) == published
    assert store.load("qa1").description.version == pointer.version


def test_a_pointer_that_was_caught_half_written_is_read_again(store, monkeypatch):
    record, get = publish(store, "qa1"), store.objects.get
    torn = [b"", b'{"format"']
    monkeypatch.setattr(store.objects, "get", lambda key: torn.pop() if torn else get(key))

    assert store.pointer("qa1").version == record.version
