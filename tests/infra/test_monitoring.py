"""The alerts and the dashboard, against promtool and the Compose file's own services."""

import itertools
import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
import yaml

from relnet.registry.store import open_store
from relnet.registry.versions import new_version
from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH, call, free_ports
from tests.helpers.archives import plant
from tests.helpers.support import WHERE, program, status_of, wait_for
from tests.infra.manifests import INFRA
from tests.infra.processes import Launch, image_launch, moved

MONITORING = INFRA / "components/monitoring"
RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())
ALERTS = [rule for group in RULES["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
PANELS = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]


def test_promtool_accepts_the_rules_and_each_alert_has_a_test_that_passes():
    for arguments in (("check", "rules", "alerts.yaml"), ("test", "rules", "alerts_test.yaml")):
        command = [program("promtool"), *arguments]
        done = subprocess.run(command, cwd=MONITORING, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    fired = re.findall(
        r'labels: .{alertname="(\w+)"', (MONITORING / "alerts_test.yaml").read_text()
    )
    assert set(fired) == {alert["alert"] for alert in ALERTS}
    assert all(alert["annotations"].keys() == {"summary", "action"} for alert in ALERTS)


def test_the_operators_copy_of_the_rules_is_current():
    copy = yaml.safe_load((MONITORING / "prometheus-rule.yaml").read_text())

    assert copy["spec"] == RULES, "run `make rules`"


def compose_services(data, home):
    command = [program("docker-compose"), "-f", INFRA / "compose/compose.yaml", "config"]
    env = {"DATA": str(data), "TASK": "1", "HOME": str(home)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return yaml.safe_load(done.stdout)["services"]


@pytest.fixture
def query(small_data, tmp_path, monkeypatch):
    """Run every service of the Compose file, use them, and yield a way to ask their Prometheus."""
    services = compose_services(small_data, tmp_path)
    published = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in published} == {LOOPBACK}
    ports = dict(zip(("9000", "8080", "9090", "9091", "9092"), free_ports(5), strict=True))
    hosts = {"minio": "9000", "server": "9090", "pushgateway": "9091"}
    network = ports | {
        f"{host}:{port}": f"{LOOPBACK}:{ports[port]}" for host, port in hosts.items()
    }
    quick = {"RELNET_EPOCHS": "1", "RELNET_POLL_SECONDS": "0.5"}
    quick |= {"RELNET_WORKERS": "1", "RELNET_DRAIN_SECONDS": "0"}

    def start(name):
        service, root, moves = services[name], tmp_path / name, dict(network)
        root.mkdir()
        for volume in service.get("volumes", ()):
            moves[volume["target"]] = place = root / volume["target"].lstrip("/")
            place.parent.mkdir(parents=True, exist_ok=True)
            if volume["type"] == "volume":
                place.mkdir()
            elif place.suffix:
                text = (INFRA / volume["source"]).read_text()
                place.write_text(moved(text, network | {"15s": "1s"}))
            else:
                shutil.copytree(volume["source"], place)
        image = image_launch(service.get("image") or service["build"]["dockerfile"])
        command = [*service.get("entrypoint", image.command), *service["command"]]
        launch = Launch(command, image.env | service.get("environment", {}) | quick)
        return stack.enter_context(launch.running(moves, root / "log"))

    def query(expression):
        path = f"/api/v1/query?{urlencode({'query': expression})}"
        status, reply = call(LOOPBACK, ports["9092"], path)
        assert status == 200, reply
        return json.loads(reply)["data"]["result"]

    with ExitStack() as stack:
        start("minio")
        wait_for(lambda: status_of(ports["9000"], "/minio/health/cluster") == 200)
        for name in services.keys() - {"minio", "trainer"}:
            start(name)
        assert start("trainer").wait(120) == 0
        wait_for(lambda: status_of(ports["9090"], "/readyz") == 200)
        for name, value in services["trainer"]["environment"].items():
            monkeypatch.setenv(name, moved(value, network))
        plant(open_store("s3://relnet/models"), "qa1", new_version(), b"no archive")

        def has_seen_everything():
            assert call(LOOPBACK, ports["8080"], PREDICTION_PATH, WHERE | {"task": "qa1"})[0] == 200
            named = {"task": "qa1", "history": "example.log", "question": WHERE["question"]}
            wanted = (
                "rate(relnet_batch_size_count[1m]) > 0",
                "rate(relnet_archive_refusals_total[1m])",
            )
            is_read = b'"as_of"' in call(LOOPBACK, ports["8080"], PREDICTION_PATH, named)[1]
            return is_read and all(
                map(query, (*wanted, "relnet_train_exit_status", "relnet_answer"))
            )

        wait_for(lambda: status_of(ports["9092"], "/-/ready") == 200)
        wait_for(has_seen_everything)
        yield query


def test_every_query_names_what_a_real_prometheus_scrapes(query):
    variables = {"$namespace": ".*", "$task": ".*", "$__rate_interval": "1m"}
    panels = [moved(expression, variables) for expression in PANELS]
    alerts = [alert["expr"] for alert in ALERTS]
    texts = [*panels, *alerts, json.dumps(DASHBOARD["templating"])]
    names = {name for text in texts for name in re.findall(r"\brelnet_\w+", text)}
    exact = {one for text in texts for one in re.findall(r'\brelnet_\w+{\w+="\w+"}', text)}
    labels = {"namespace"}  # Kubernetes adds it, and no query needs it to be there.
    for series in itertools.chain.from_iterable(map(query, names)):
        labels |= series["metric"].keys()

    assert len(names) > 15
    assert [selector for selector in sorted(names | exact) if not query(selector)] == []
    assert [expression for expression in panels if not query(expression)] == []
    for grouping in re.findall(r"\b(?:by|ignoring) \((.*?)\)", " ".join(texts)):
        assert set(grouping.split(", ")) <= labels
    pending = {alert["alert"] for alert in ALERTS if query(alert["expr"])}
    # How long the fixture had to ask, and to wait for its history to load, decides these.
    by_timing = {"RelnetSlowAnswers", "RelnetLongQueue", "RelnetLowScores"}
    assert pending - by_timing == {"RelnetModelNotLoaded"}
    assert query('ALERTS{alertname="RelnetModelNotLoaded", task="qa1"}')
