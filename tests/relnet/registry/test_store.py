"""The folder store and the S3 store pass the same tests."""

import json
from functools import partial

import pytest

from relnet.errors import ArchiveError, InputError, StoreError
from relnet.registry.store import open_store
from tests.helpers.archives import ARCHIVE, publish, version_of


def test_a_new_store_is_empty_even_after_the_write_check(store):
    store.check_writable("qa1")

    assert (store.tasks(), store.records(), store.objects.keys("tasks/")) == ([], [], [])
    with pytest.raises(InputError, match=r"no model for qa1 \(it has no models\)"):
        store.load("qa1")


def test_keys_and_the_pointer_have_the_documented_form(store):
    first, second, third = (publish(store, "qa1") for _ in range(3))

    assert set(store.objects.keys("tasks/")) == {"tasks/qa1/current.json"} | {
        f"tasks/qa1/versions/{record.version}.{suffix}"
        for record in (first, second, third)
        for suffix in ("mar", "json")
    }
    pointer = json.loads(store.objects.get("tasks/qa1/current.json"))
    assert [(event["version"], event["replaced"]) for event in pointer.pop("history")] == [
        (third.version, second.version),
        (second.version, first.version),
        (first.version, None),
    ]
    assert pointer == {
        "format": 1,
        "version": third.version,
        "sha256": third.sha256,
        "previous": [second.version, first.version],
        "held": False,
    }


def test_any_version_loads_and_only_promotion_changes_the_current_one(store):
    current = publish(store, "qa10")
    candidate = version_of("qa10")
    added = store.add(candidate)
    other = publish(store, "qa2")

    assert store.load("qa10").description.version == current.version
    assert store.load("qa10", added.version) == candidate
    assert store.tasks() == ["qa2", "qa10"]
    assert store.records() == [other, current, added]
    assert store.records(["qa2"]) == [other]


@pytest.mark.parametrize("writes_allowed", [0, 1, 2])
def test_a_publication_cut_short_leaves_the_old_version_current(store, monkeypatch, writes_allowed):
    old = publish(store, "qa1")
    writes = iter(range(writes_allowed))

    def until_cut_off(write, *arguments):
        if next(writes, None) is None:
            raise StoreError("cut off")
        return write(*arguments)

    for name in ("put", "replace"):
        monkeypatch.setattr(
            store.objects, name, partial(until_cut_off, getattr(store.objects, name))
        )
    with pytest.raises(StoreError, match="cut off"):
        publish(store, "qa1")

    assert store.load("qa1").description.version == old.version
    for record in store.records():
        assert store.load("qa1", record.version).weights == ARCHIVE.weights


def test_an_altered_or_missing_archive_is_refused(store):
    key = f"tasks/qa1/versions/{publish(store, 'qa1').version}.mar"

    store.objects.put(key, store.objects.get(key)[:-1])
    with pytest.raises(ArchiveError, match="does not match its SHA-256"):
        store.download("qa1")
    store.objects.delete(key)
    with pytest.raises(ArchiveError, match="is missing"):
        store.download("qa1")


@pytest.mark.parametrize(
    ("pointer", "cause"), [(b"{", "delete it"), (b"[]", "no format"), (b'{"format": 2}', "upgrade")]
)
def test_a_pointer_that_cannot_be_read_is_found_before_training(store, pointer, cause):
    store.objects.put("tasks/qa1/current.json", pointer)

    with pytest.raises(StoreError, match=f"tasks/qa1/current.json.*{cause}"):
        store.check_writable("qa1")


def test_stray_objects_are_ignored(store):
    record = publish(store, "qa1")
    for key in ("tasks/README", "tasks/Old Copy/current.json", "tasks/qa1/versions/._x.json"):
        store.objects.put(key, b"?")

    assert (store.tasks(), store.records()) == (["qa1"], [record])


@pytest.mark.parametrize("version", ["../current", "", "20000101T000000.000Z-000000"])
def test_a_wrong_version_is_refused(store, version):
    publish(store, "qa1")

    with pytest.raises(InputError, match="relnet list"):
        store.load("qa1", version)


def test_the_fingerprint_follows_the_inputs_and_not_the_results(tmp_path):
    store, description = open_store(str(tmp_path)), ARCHIVE.description

    def fingerprint(**fields):
        return store.add(version_of("qa1", **fields)).fingerprint

    assert fingerprint() == fingerprint(metrics={"valid_accuracy": 0.0, "test_accuracy": 0.0})
    assert fingerprint() != fingerprint(data=description.data | {"sha256": "other"})
    assert fingerprint() != fingerprint(training=description.training | {"settings": {"seed": 9}})
    assert fingerprint() != fingerprint(training=description.training | {"learner": "other"})


@pytest.mark.parametrize("location", ["", "s3:/bucket", "s3://", "gs://bucket", "https://x/y"])
def test_a_mistyped_location_never_becomes_a_folder(location):
    with pytest.raises(InputError, match="is not a store"):
        open_store(location)


def test_a_folder_that_cannot_be_used_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(StoreError, match="Not a directory"):
        open_store(str(tmp_path / "file")).tasks()
