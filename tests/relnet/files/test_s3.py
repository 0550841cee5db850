"""What is particular to S3: its faults, its pages, and servers that differ from Amazon's."""

import base64
import hashlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import boto3
import psutil
import pytest
from botocore.stub import Stubber

from benchmarks.minio import KEYS
from relnet.errors import InputError, StoreError
from relnet.files.s3 import _warn_of_plain_writes
from relnet.registry.store import open_store
from serving.supervisor.network import free_ports
from tests.helpers.archives import ARCHIVE, publish
from tests.helpers.support import frozen, program, running


@pytest.fixture
def rclone_over_https(tmp_path, monkeypatch):
    """A store that refuses boto3's newer checksums, and ignores conditions without a word."""
    key, certificate, (port,) = tmp_path / "key", tmp_path / "certificate", free_ports(1)
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(request, check=True, capture_output=True)
    (tmp_path / "data/models").mkdir(parents=True)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
    command = [program("rclone"), "serve", "s3", tmp_path / "data", "--addr", f"127.0.0.1:{port}"]
    command += ["--auth-key", ",".join(KEYS.values()), "--cert", certificate, "--key", key]
    log = tmp_path / "log"
    command += ["--config", "/dev/null", "--log-file", log]
    with running(command, lambda: log.exists() and "Starting s3" in log.read_text(), env={}):
        yield open_store("s3://models/relnet")


def test_eight_publishers_lose_nothing_over_https_where_conditions_are_ignored(rclone_over_https):
    store = rclone_over_https

    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(lambda _: publish(store, "qa1"), range(8)))

    assert store.records() == sorted(records, key=lambda record: record.version)
    assert all(store.load("qa1", r.version).weights == ARCHIVE.weights for r in records)
    assert store.load("qa1").description.version in {record.version for record in records}


@pytest.mark.slow
def test_listings_go_past_one_page(bucket):
    store = open_store(bucket)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: store.objects.put(f"tasks/a{n}/x", b""), range(1_010)))
    publish(store, "zebra")

    assert store.names()[-2:] == ["a1009", "zebra"]
    assert len(store.objects.keys("tasks/")) == 1_013


def test_prefixes_keep_stores_apart(bucket):
    publish(open_store(f"{bucket}/a"), "qa1")

    assert open_store(f"{bucket}/a/").tasks() == ["qa1"]
    assert open_store(f"{bucket}/ab").tasks() == open_store(bucket).tasks() == []


def test_each_s3_fault_has_its_own_prompt_message(bucket, monkeypatch):
    def check(location, error, cause):
        started = time.monotonic()
        with pytest.raises(error, match=cause):
            open_store(location).check_writable("qa1")
        assert time.monotonic() - started < 15

    check("s3://no-such-bucket", StoreError, "create the bucket")
    check("s3://not a bucket", InputError, "not a bucket name")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    check(bucket, StoreError, "SignatureDoesNotMatch.*check AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    check(bucket, StoreError, "Could not connect.*check AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1")
    check(bucket, InputError, "Invalid endpoint")


def test_a_server_that_hangs_is_given_up_on(minio, bucket, monkeypatch):
    monkeypatch.setattr("relnet.files.s3._CONFIG.read_timeout", 0.2)
    store = open_store(bucket)

    with (
        frozen(psutil.Process(minio.process.pid)),
        pytest.raises(StoreError, match=r"Read timeout.*check AWS_ENDPOINT_URL"),
    ):
        store.pointer("qa1")


def test_a_server_that_matches_only_unquoted_tags_can_be_promoted_to(bucket):
    def spoil_quoted_tags(params, **_):
        if params.get("IfMatch", "").startswith('"'):
            params["IfMatch"] = "another"

    store = open_store(bucket)
    events = store.objects._client.meta.events
    events.register("before-parameter-build.s3.PutObject", spoil_quoted_tags)

    first, second = publish(store, "qa1"), publish(store, "qa1")

    pointer = store.current("qa1")
    assert (pointer.version, pointer.previous) == (second.version, [first.version])


def test_a_store_that_ignores_conditions_is_warned_of_once(rclone_over_https, caplog):
    _warn_of_plain_writes.cache_clear()

    *_, last = (publish(rclone_over_https, "qa1") for _ in range(3))

    assert caplog.text.count("s3://models/relnet does not enforce conditional writes") == 1
    assert rclone_over_https.current("qa1").version == last.version


def test_a_store_that_enforces_conditions_gets_no_warning(bucket, caplog):
    for _ in range(2):
        publish(open_store(bucket), "qa1")

    assert caplog.text == ""


def test_a_store_that_refuses_conditions_gets_a_plain_write_and_a_warning(bucket, caplog):
    objects = open_store(bucket).objects

    with Stubber(objects._client) as server:
        server.add_client_error("get_object", "NoSuchKey", http_status_code=404)
        server.add_client_error("put_object", "NotImplemented", http_status_code=501)
        server.add_response("put_object", {})
        assert objects.replace("key", None, b"new")
        server.assert_no_pending_responses()

    assert "does not enforce conditional writes" in caplog.text


def test_a_refusal_by_kms_names_the_key(bucket):
    store = open_store(bucket)

    with Stubber(store.objects._client) as server:
        server.add_client_error("get_object", "AccessDenied", "not allowed to perform: kms:Decrypt")
        with pytest.raises(StoreError, match="use the bucket's KMS key"):
            store.pointer("qa1")


@pytest.mark.parametrize("style", ["virtual", None])
def test_the_users_addressing_style_is_kept_and_an_endpoint_defaults_to_paths(
    style, tmp_path, monkeypatch
):
    if style:
        (tmp_path / "config").write_text(f"[default]\ns3 =\n  addressing_style = {style}\n")
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://localhost:1")
    client = open_store("s3://models").objects._client

    url = urlsplit(client.generate_presigned_url("get_object", {"Bucket": "models", "Key": "a"}))

    wanted = ("models.localhost", "/a") if style else ("localhost", "/models/a")
    assert (url.hostname, url.path) == wanted


def test_every_upload_has_the_checksum_that_object_lock_needs(bucket):
    def note(request, **_):
        md5 = hashlib.md5(request.body.getvalue()).digest()
        is_summed.append(request.headers.get("Content-MD5") == base64.b64encode(md5))

    client, name, is_summed = boto3.Session().client("s3"), f"{bucket[5:]}-locked", []
    client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    client.put_object_lock_configuration(
        Bucket=name, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    store = open_store(f"s3://{name}")
    store.objects._client.meta.events.register("before-send.s3.PutObject", note)

    store.check_writable("qa1")
    first, _ = publish(store, "qa1"), publish(store, "qa1")

    assert store.rollback("qa1").version == first.version
    assert set(is_summed) == {True}
