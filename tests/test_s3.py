"""What is particular to S3: its faults, its pages, and servers that differ from Amazon's."""

import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.minio import KEYS
from relnet.errors import InputError, StoreError
from relnet.store import open_store
from serving.supervisor.network import free_ports
from tests.archives import ARCHIVE, publish
from tests.support import program, running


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
    monkeypatch.setattr("relnet.store.s3._CONFIG.read_timeout", 0.2)
    store = open_store(bucket)

    minio.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(StoreError, match=r"Read timeout.*check AWS_ENDPOINT_URL"):
            store.pointer("qa1")
    finally:
        minio.process.send_signal(signal.SIGCONT)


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
