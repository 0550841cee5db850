"""The folder store and the S3 store pass the same tests."""

import dataclasses
import json

import pytest

from relnet.errors import ArchiveError, InputError, StoreError
from relnet.store import open_store
from relnet.versions import new_version
from serving.network import free_ports
from tests.support import FORMAT_1_STORE

ARCHIVE = open_store(str(FORMAT_1_STORE)).load("demo-where")


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return open_store(str(tmp_path / "new" / "store"))
    return open_store(request.getfixturevalue("bucket") + "/some/prefix/")


def version_of(task, **fields):
    description = dataclasses.replace(
        ARCHIVE.description, task=task, version=new_version(), **fields
    )
    return dataclasses.replace(ARCHIVE, description=description)


def publish(store, task):
    record = store.add(version_of(task))
    store.promote(record)
    return record


def test_a_new_store_is_empty_even_after_the_write_check(store):
    store.check_writable("qa1")

    assert (store.tasks(), store.records(), store._objects.keys("tasks/")) == ([], [], [])
    with pytest.raises(InputError, match=r"no model for qa1 \(it has no models\)"):
        store.load("qa1")


def test_keys_and_the_pointer_have_the_documented_form(store):
    first, second, third = (publish(store, "qa1") for _ in range(3))

    assert set(store._objects.keys("tasks/")) == {"tasks/qa1/current.json"} | {
        f"tasks/qa1/versions/{record.version}.{suffix}"
        for record in (first, second, third)
        for suffix in ("mar", "json")
    }
    assert json.loads(store._objects.get("tasks/qa1/current.json")) == {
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
    put, writes = store._objects.put, iter(range(writes_allowed))

    def put_until_cut_off(key, data):
        if next(writes, None) is None:
            raise StoreError("cut off")
        put(key, data)

    monkeypatch.setattr(store._objects, "put", put_until_cut_off)
    with pytest.raises(StoreError, match="cut off"):
        publish(store, "qa1")

    assert store.load("qa1").description.version == old.version
    for record in store.records():
        assert store.load("qa1", record.version).weights == ARCHIVE.weights


def test_an_altered_or_missing_archive_is_refused(store):
    key = f"tasks/qa1/versions/{publish(store, 'qa1').version}.mar"

    store._objects.put(key, store._objects.get(key)[:-1])
    with pytest.raises(ArchiveError, match="does not match its SHA-256"):
        store.download("qa1")
    store._objects.delete(key)
    with pytest.raises(ArchiveError, match="is missing"):
        store.download("qa1")


@pytest.mark.parametrize(
    ("pointer", "cause"), [(b"{", "delete it"), (b"[]", "no format"), (b'{"format": 2}', "upgrade")]
)
def test_a_pointer_that_cannot_be_read_is_found_before_training(store, pointer, cause):
    store._objects.put("tasks/qa1/current.json", pointer)

    with pytest.raises(StoreError, match=f"tasks/qa1/current.json.*{cause}"):
        store.check_writable("qa1")


def test_stray_objects_are_ignored(store):
    record = publish(store, "qa1")
    for key in ("tasks/README", "tasks/Old Copy/current.json", "tasks/qa1/versions/._x.json"):
        store._objects.put(key, b"?")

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
    assert fingerprint() != fingerprint(relnet_version="9")


@pytest.mark.parametrize("location", ["", "s3:/bucket", "s3://", "gs://bucket", "https://x/y"])
def test_a_mistyped_location_never_becomes_a_folder(location):
    with pytest.raises(InputError, match="is not a store"):
        open_store(location)


def test_a_folder_that_cannot_be_used_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(StoreError, match="Not a directory"):
        open_store(str(tmp_path / "file")).tasks()


def test_prefixes_keep_stores_apart(bucket):
    publish(open_store(f"{bucket}/a"), "qa1")

    assert open_store(f"{bucket}/a/").tasks() == ["qa1"]
    assert open_store(f"{bucket}/ab").tasks() == open_store(bucket).tasks() == []


def test_each_s3_fault_has_its_own_message(bucket, monkeypatch):
    def check(location, error, cause):
        with pytest.raises(error, match=cause):
            open_store(location).check_writable("qa1")

    check("s3://no-such-bucket", StoreError, "create the bucket")
    check("s3://not a bucket", InputError, "not a bucket name")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    check(bucket, StoreError, "SignatureDoesNotMatch.*check AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    check(bucket, StoreError, "Could not connect.*check AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1")
    check(bucket, InputError, "Invalid endpoint")
