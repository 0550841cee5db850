"""Each container of the rendered manifests, run as a local process against MinIO."""

import json
import shutil
from contextlib import ExitStack

import pytest

from benchmarks.served_answers import metric
from relnet.registry.store import open_store
from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH, call, free_ports
from tests.helpers.support import WHERE, relnet, status_of, wait_for
from tests.infra.manifests import WITH_COMPONENTS, Rendered
from tests.infra.processes import pod_launch

pytestmark = pytest.mark.slow

KEY = "dummy-key"


def free_for(rendered, workload):
    """Return a free port for each named port, and the moves that put its container on them."""
    declared = rendered.ports(workload)
    ports = dict(zip(declared, free_ports(len(declared)), strict=True))
    return ports, {str(declared[name]): port for name, port in ports.items()}


def probe(rendered, workload, kind, ports):
    target = rendered.container(workload)[f"{kind}Probe"]["httpGet"]
    return status_of(ports[target["port"]], target["path"])


def address(rendered, service):
    return f"{service}:{rendered.one('Service', service)['spec']['ports'][0]['port']}"


def test_two_shards_train_each_task_once_and_two_replicas_serve_the_same_versions(
    minio, bucket, keys, small_data, tmp_path
):
    edits = WITH_COMPONENTS | {
        "my-bucket": bucket.removeprefix("s3://"),
        "# - AWS_ENDPOINT_URL=https://s3.example.com": f"- AWS_ENDPOINT_URL={minio.url}",
        "completions: 1": "completions: 2",
        "RELNET_DEVICE=cuda": "RELNET_DEVICE=cpu",
        "RELNET_MIN_ACCURACY=0.9": "RELNET_EPOCHS=1",
    }
    rendered = Rendered("production", tmp_path, edits)
    secrets = {"relnet-train-keys": keys["trainer"], "relnet-serve-keys": keys["server"]}
    data = shutil.copytree(small_data, tmp_path / "data")
    shutil.copy(data / "qa1_train.txt", data / "qa3_train.txt")
    relnet("data", "push", data, f"{bucket}/data", env=keys["trainer"])
    open_store(f"{bucket}/histories").objects.put("story", f"{WHERE['context']}\n".encode())
    (tmp_path / "keys").write_text(KEY)
    (tmp_path / "watch.toml").write_text(
        rendered.one("ConfigMap", "relnet-watch")["data"]["watch.toml"]
    )
    job = rendered.one("CronJob")["spec"]["jobTemplate"]["spec"]

    with ExitStack() as stack:

        def start(workload, moves, index=0):
            launch = pod_launch(rendered, workload, index, secrets)
            return stack.enter_context(launch.running(moves, tmp_path / f"{workload}-{index}.log"))

        def probes(ports):
            kinds = ("startup", "liveness", "readiness")
            return [probe(rendered, "relnet-serve", kind, ports) for kind in kinds]

        gateway, moves = free_for(rendered, "relnet-pushgateway")
        start("relnet-pushgateway", moves | {"/data": tmp_path})
        for kind in ("liveness", "readiness"):
            wait_for(lambda kind=kind: probe(rendered, "relnet-pushgateway", kind, gateway) == 200)
        replicas = []
        for index in range(2):
            ports, moves = free_for(rendered, "relnet-serve")
            moves["/etc/relnet"] = moves["/etc/relnet-watch"] = tmp_path
            replicas.append((start("relnet-serve", moves, index), ports))
            wait_for(lambda ports=ports: probes(ports) == [200, 200, 503])

        moves = {address(rendered, "relnet-pushgateway"): f"{LOOPBACK}:{gateway['http']}"}
        shards = [start("relnet-train", moves, index) for index in range(job["parallelism"])]
        rows = [[json.loads(line) for line in shard.stdout] for shard in shards]

        assert [shard.wait() for shard in shards] == [0] * job["completions"]
        assert [[row["task"] for row in share] for share in rows] == [["qa1", "qa3"], ["qa2"]]
        trained = {row["task"]: row["version"] for share in rows for row in share}
        assert {r.task: r.version for r in open_store(f"{bucket}/models").records()} == trained
        assert metric(gateway["http"], "relnet_train_promoted") == 3
        for _, ports in replicas:
            wait_for(lambda p=ports: probes(p) == [200] * 3 and versions(p["http"]) == trained)

        server, ports = replicas[0]
        named = {"task": "qa1", "history": "story", "question": WHERE["question"]}
        assert call(LOOPBACK, ports["http"], PREDICTION_PATH, named)[0] == 401
        wait_for(lambda: "as_of" in ask(ports["http"], named))
        server.terminate()
        replicas[1][0].terminate()
        wait_for(lambda: probes(ports) == [200, 200, 503])
        assert versions(ports["http"]) == trained
        assert server.wait(60) == 0


def ask(port, body):
    headers = {"Authorization": f"Bearer {KEY}"}
    return json.loads(call(LOOPBACK, port, PREDICTION_PATH, body, headers)[1])


def versions(port):
    replies = [ask(port, WHERE | {"task": task}) for task in ("qa1", "qa2", "qa3")]
    return {reply.get("task"): reply.get("version") for reply in replies}


def test_the_local_overlay_makes_its_bucket_trains_into_it_and_serves(small_data, tmp_path):
    rendered = Rendered("local", tmp_path, {"DEVICE=cpu": "DEVICE=cpu, RELNET_EPOCHS=1"})
    (store, moves), (ports, serving) = (
        free_for(rendered, "minio"),
        free_for(rendered, "relnet-serve"),
    )
    endpoint = {address(rendered, "minio"): f"{LOOPBACK}:{store['s3']}"}
    minio, trainer, server = (
        pod_launch(rendered, workload) for workload in ("minio", "relnet-train", "relnet-serve")
    )
    server.env["RELNET_DRAIN_SECONDS"] = "0"
    mine = {name: value for name, value in trainer.env.items() if "ACCESS_KEY" in name}
    mine["AWS_ENDPOINT_URL"] = f"http://{LOOPBACK}:{store['s3']}"

    with minio.running(moves | {"/data": tmp_path}, tmp_path / "minio.log"):
        wait_for(lambda: probe(rendered, "minio", "readiness", store) == 200)
        relnet("data", "push", small_data, "s3://relnet/data", "--task", 1, env=mine)
        with trainer.running(endpoint, tmp_path / "train.log") as job:
            row = json.load(job.stdout)
            assert job.wait() == 0
        with server.running(endpoint | serving, tmp_path / "serve.log"):
            wait_for(lambda: probe(rendered, "relnet-serve", "readiness", ports) == 200)

            assert versions(ports["http"])["qa1"] == row["version"]
