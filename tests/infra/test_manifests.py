"""What an API server accepts without a word, though it would not work."""

import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import relnet
from serving.config import FINISH_SECONDS
from serving.supervisor.network import PREDICTION_PATH
from serving.supervisor.torchserve import STOP_SECONDS
from tests.helpers.support import ROOT
from tests.infra.manifests import INFRA, WITH_COMPONENTS, Rendered
from tests.infra.processes import pod_launch


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    return Rendered("production", tmp_path_factory.mktemp("production"), WITH_COMPONENTS)


def test_each_selector_finds_its_own_pods_and_each_port_exists(production):
    def reached(labels, ports):
        (workload,) = production.selected(labels)
        assert set(ports) <= production.ports(workload).keys()
        return workload

    found = {}
    for thing in production.all("Service", "PodMonitor", "PodDisruptionBudget"):
        spec = thing["spec"]
        ports = [port["targetPort"] for port in spec.get("ports", ())]
        ports += [endpoint["port"] for endpoint in spec.get("podMetricsEndpoints", ())]
        labels = spec["selector"].get("matchLabels", spec["selector"])
        found[thing["kind"], thing["metadata"]["name"]] = reached(labels, ports)

    assert found.pop(("Service", "relnet")) == "relnet-serve"
    assert [name for _, name in found] == list(found.values()) != []
    scaled = production.one("HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]
    assert "replicas" not in production.one(scaled["kind"], scaled["name"])["spec"]


def test_the_network_policies_open_only_what_is_needed(production):
    def peer(source):
        ((kind, selector),) = source.items()
        if kind == "namespaceSelector":
            return ",".join(map("=".join, selector["matchLabels"].items()))
        if not selector:
            return "its own namespace"
        return ",".join(production.selected(selector["matchLabels"]))

    closed, opened = set(), set()
    for policy in production.all("NetworkPolicy"):
        for workload in production.selected(policy["spec"]["podSelector"]["matchLabels"]):
            closed.add(workload)
            for rule in policy["spec"].get("ingress", ()):
                (port,) = (production.ports(workload)[p["port"]] for p in rule["ports"])
                opened |= {(port, peer(source)) for source in rule["from"]}

    assert closed == production.pods().keys()
    assert opened == {
        (8080, "its own namespace"),
        (8080, "relnet-client=true"),
        (8080, "kubernetes.io/metadata.name=traefik"),
        (9090, "kubernetes.io/metadata.name=monitoring"),
        (9091, "kubernetes.io/metadata.name=monitoring"),
        (9091, "relnet-train"),
    }


def test_the_ingress_exposes_the_prediction_route_alone_behind_tls_and_a_password(tmp_path):
    component = "- ../../components/ingress"
    production = Rendered("production", tmp_path, {f"# {component}": component})
    ingress, middleware = production.one("Ingress"), production.one("Middleware")
    (rule,) = ingress["spec"]["rules"]
    (path,) = rule["http"]["paths"]
    backend, names = path["backend"]["service"], middleware["metadata"]

    assert (path["path"], path["pathType"]) == (PREDICTION_PATH, "Exact")
    ports = production.one("Service", backend["name"])["spec"]["ports"]
    assert [port["name"] for port in ports] == [backend["port"]["name"]]
    assert ingress["spec"]["tls"][0]["hosts"] == [rule["host"]]
    used = ingress["metadata"]["annotations"]["traefik.ingress.kubernetes.io/router.middlewares"]
    assert used == f"{names['namespace']}-{names['name']}@kubernetescrd"
    assert "basicAuth" in middleware["spec"]


def test_keys_come_from_a_secret_and_take_the_place_of_the_password(production):
    pod = production.pods()["relnet-serve"]["spec"]
    (volume,) = (one for one in pod["volumes"] if "secret" in one)
    mounts = production.container("relnet-serve")["volumeMounts"]
    (mount,) = (one for one in mounts if one["name"] == volume["name"])
    env = pod_launch(production, "relnet-serve").env

    assert env["RELNET_API_KEY_FILE"] == f"{mount['mountPath']}/keys"
    assert "subPath" not in mount  # The kubelet never updates such a file.
    assert "middlewares" not in str(production.one("Ingress"))
    assert not production.all("Middleware")


def test_a_pod_with_histories_has_their_memory_besides(production, tmp_path):
    def mib(rendered, kind):
        amount = rendered.container("relnet-serve")["resources"][kind]["memory"]
        return int(amount[:-2]) * {"Mi": 1, "Gi": 1024}[amount[-2:]]

    budget = int(pod_launch(production, "relnet-serve").env["RELNET_HISTORY_MEMORY_MIB"])
    plain = Rendered("production", tmp_path)

    for kind in ("requests", "limits"):
        assert mib(production, kind) == mib(plain, kind) + budget


def test_a_pod_has_time_to_drain_and_the_trainer_asks_for_a_gpu(production):
    drain = float(pod_launch(production, "relnet-serve").env["RELNET_DRAIN_SECONDS"])
    grace = production.pods()["relnet-serve"]["spec"]["terminationGracePeriodSeconds"]

    assert grace > drain + FINISH_SECONDS + STOP_SECONDS
    assert production.container("relnet-train")["resources"]["limits"]["nvidia.com/gpu"] == 1


@pytest.mark.parametrize("overlay", ["production", "local"])
def test_the_autoscaler_acts_on_every_busy_load(overlay, tmp_path):
    rendered = Rendered(overlay, tmp_path)
    (metric,) = rendered.one("HorizontalPodAutoscaler")["spec"]["metrics"]
    request = rendered.container("relnet-serve")["resources"]["requests"]["cpu"]
    share = metric["resource"]["target"]["averageUtilization"] / 100
    lines = (ROOT / "docs/deploy.md").read_text().splitlines()
    table = [[cell.strip() for cell in line.split("|")] for line in lines]
    column = next(row for row in table if "Connections" in row).index("Cores")
    loads = [row for row in table if row[1:2] in (["Task 1"], ["All tasks"])]
    light = [float(row[column]) for row in loads if row[2] == "1"]
    busy = [float(row[column]) for row in loads if row[2] != "1"]

    # Kubernetes ignores a ratio within 10% of its target.
    threshold = 1.1 * share * int(request.removesuffix("m")) / 1000
    assert threshold < min(busy)
    assert threshold > max(light) or overlay == "local"  # Which requests less, to fit a laptop.


def test_compose_and_the_local_overlay_run_one_release_of_minios_maintained_fork(tmp_path):
    compose = yaml.safe_load((INFRA / "compose/compose.yaml").read_text())["services"]["minio"]
    pod = Rendered("local", tmp_path).container("minio")

    assert compose["image"] == pod["image"]
    assert re.fullmatch(r"docker\.io/pgsty/silo:RELEASE\.[\dTZ-]+", pod["image"])
    assert all("exec silo server" in script for (script,) in (compose["command"], pod["args"]))


@pytest.mark.parametrize("torch", ["cpu", "cuda"])
def test_the_images_pin_every_dependency_within_its_range(torch):
    files = [ROOT / "requirements" / name for name in ("common.txt", f"torch-{torch}.txt")]
    lines = [line for file in files for line in file.read_text().splitlines() if line[0].isalpha()]
    pins = dict(line.split("==") for line in lines)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]

    needed = project["dependencies"] + extras["parquet"] + extras["onnx"] + extras["encoder"]

    for wanted in (Requirement(one) for one in needed if one != "relnet[onnx]"):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_images_are_tagged_with_this_release():
    assert f"TAG ?= {relnet.__version__}\n" in (ROOT / "Makefile").read_text()
    for overlay in (INFRA / "overlays").iterdir():
        text = (overlay / "kustomization.yaml").read_text()
        assert text.count(f"newTag: {relnet.__version__}}}") == 2
