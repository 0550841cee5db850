"""The bucket policies, on MinIO."""

import json

import boto3
import pytest

from relnet.errors import StoreError
from relnet.registry import layout, pruning
from relnet.registry.store import open_store
from tests.helpers.archives import ARCHIVE, publish
from tests.infra.manifests import INFRA


@pytest.fixture
def store_as(keys, bucket, monkeypatch):
    def store_as(role, prefix):
        for name, value in keys[role].items():
            monkeypatch.setenv(name, value)
        return open_store(f"{bucket}/{prefix}")

    return store_as


def test_the_trainer_keeps_models_and_data_and_can_touch_nothing_else(store_as):
    models, data = store_as("trainer", "models"), store_as("trainer", "data")

    first, *_ = (publish(models, "qa1") for _ in range(4))
    assert list(pruning.prune(models, "qa1", keep=1))
    models.rollback("qa1")
    data.objects.put("a/train.csv", b"stories")

    assert first not in models.records()
    assert data.objects.get("a/train.csv") == b"stories"
    with pytest.raises(StoreError, match="AccessDenied"):
        store_as("trainer", "other").objects.put("x", b"")


def test_the_server_reads_models_and_histories_and_can_do_nothing_else(store_as, bucket):
    open_store(f"{bucket}/histories").objects.put("app/1.log", b"lines")
    publish(store_as("trainer", "models"), "qa1")
    store_as("trainer", "data").objects.put("a/train.csv", b"stories")
    models, data = store_as("server", "models"), store_as("server", "data")
    histories = store_as("server", "histories").objects

    assert histories.get("app/1.log") == b"lines"
    assert models.tasks() == ["qa1"]
    assert models.load("qa1").weights == ARCHIVE.weights
    assert models.pointer("qa2") is None  # Without the right to list, S3 says 403 here.
    for forbidden in (
        lambda: models.objects.put("tasks/qa1/current.json", b""),
        lambda: models.objects.delete("tasks/qa1/current.json"),
        lambda: data.objects.get("a/train.csv"),
        lambda: histories.put("app/1.log", b""),
    ):
        with pytest.raises(StoreError, match="AccessDenied"):
            forbidden()


@pytest.mark.parametrize("role", ["trainer", "server"])
def test_each_role_has_the_kms_rights_that_its_s3_rights_need(role):
    def actions(name):
        statements = json.loads((INFRA / "policies" / name).read_text())["Statement"]
        return {action for statement in statements for action in statement["Action"]}

    needs = {"s3:GetObject": "kms:Decrypt", "s3:PutObject": "kms:GenerateDataKey"}

    assert actions(f"{role}-kms.json") == {needs[a] for a in actions(f"{role}.json") & set(needs)}


def test_the_lifecycle_rule_is_accepted_and_covers_only_checkpoints(bucket):
    s3, name = boto3.Session().client("s3"), bucket.removeprefix("s3://")
    rules = json.loads((INFRA / "policies/checkpoints-lifecycle.json").read_text())
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    s3.put_bucket_lifecycle_configuration(Bucket=name, LifecycleConfiguration=rules)
    store = open_store(f"{bucket}/models")
    publish(store, "qa1")
    store.objects.put(key := layout.checkpoint_key("qa1", "run", "start"), b"state")

    (rule,) = s3.get_bucket_lifecycle_configuration(Bucket=name)["Rules"]

    covered = s3.list_objects_v2(Bucket=name, Prefix=rule["Filter"]["Prefix"])["Contents"]
    assert [one["Key"] for one in covered] == [f"models/{key}"]
    assert rule["NoncurrentVersionExpiration"] == {"NoncurrentDays": 1}
