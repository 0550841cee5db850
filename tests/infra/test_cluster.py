"""The overlays, against a real API server and its controllers."""

import json

import pytest

from tests.helpers.support import wait_for
from tests.infra.control_plane import control_plane, stand_in_for
from tests.infra.manifests import INFRA, WITH_COMPONENTS, Rendered

pytestmark = pytest.mark.slow

STRICT = ("apply", "--validate=strict", "--warnings-as-errors")
OVERLAYS = sorted(path.name for path in (INFRA / "overlays").iterdir())


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as kubectl:
        stand_in_for(kubectl, "monitoring.coreos.com", "v1", "PodMonitor")
        stand_in_for(kubectl, "monitoring.coreos.com", "v1", "PrometheusRule")
        stand_in_for(kubectl, "traefik.io", "v1alpha1", "Middleware")
        yield kubectl


def in_namespace(name):
    return {"namespace: relnet\n": f"namespace: {name}\n"}


@pytest.mark.parametrize("edits", [{}, WITH_COMPONENTS], ids=["alone", "with-components"])
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_each_overlay_is_accepted_and_all_its_pods_are_admitted(kubectl, overlay, edits, tmp_path):
    rendered = Rendered(overlay, tmp_path, edits)
    namespace = rendered.namespace

    kubectl(*STRICT, "-k", rendered.folder)
    kubectl("create", "job", "-n", namespace, f"run-{len(edits)}", "--from=cronjob/relnet-train")

    def accounted_for():
        pods = kubectl.items(namespace, "pods")
        labels = [pod["metadata"]["labels"] for pod in pods]
        has_run = any(found.get("job-name") == f"run-{len(edits)}" for found in labels)
        return has_run and all(
            any(wanted["metadata"]["labels"].items() <= found.items() for found in labels)
            for wanted in rendered.pods().values()
        )

    wait_for(accounted_for)
    labels = rendered.one("Namespace")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("imagePulPolicy: Always", "unknown field"),
        ("securityContext: {allowPrivilegeEscalation: true}", "would violate PodSecurity"),
    ],
)
def test_a_misspelt_field_or_a_loose_pod_is_caught(kubectl, fault, cause, tmp_path):
    edits = {"- name: train\n": f"- name: train\n              {fault}\n"}
    folder = Rendered("production", tmp_path, edits | in_namespace("faulty")).folder

    done = kubectl.run(*STRICT, "-k", folder)

    assert done.returncode == 1
    assert cause in done.stderr


def test_a_preempted_or_crashed_shard_is_retried_and_a_refused_one_is_not(kubectl, tmp_path):
    edits = in_namespace("retries") | {"completions: 1": "completions: 4"}
    kubectl(*STRICT, "-k", Rendered("production", tmp_path, edits).folder)
    kubectl("create", "job", "-n", "retries", "run", "--from=cronjob/relnet-train")

    def pods(phase):
        selectors = ["-l", "job-name=run", f"--field-selector=status.phase={phase}"]
        found = [pod["metadata"] for pod in kubectl.items("retries", "pods", *selectors)]
        return {int(m["annotations"]["batch.kubernetes.io/job-completion-index"]): m for m in found}

    def end(pod, code, *conditions):
        container = {"name": "train", "state": {"terminated": {"exitCode": code}}}
        status = {"phase": "Failed", "containerStatuses": [container]}
        status["conditions"] = [{"type": kind, "status": "True"} for kind in conditions]
        patch = ["--subresource=status", "--type=merge", "-p", json.dumps({"status": status})]
        kubectl("patch", "-n", "retries", "pod", pod["name"], *patch)

    wait_for(lambda: len(pods("Pending")) == 4)
    first = pods("Pending")
    end(first[0], 143, "DisruptionTarget")
    for code in (1, 2, 3):
        end(first[code], code)
    wait_for(lambda: {0, 1} <= pods("Pending").keys())

    (job,) = kubectl.items("retries", "jobs", "--field-selector=metadata.name=run")
    assert job["status"]["failedIndexes"] == "2,3"
    assert {
        index: pod["annotations"]["batch.kubernetes.io/job-index-failure-count"]
        for index, pod in pods("Pending").items()
    } == {0: "0", 1: "1"}


def test_the_schedule_starts_a_missed_run_but_never_a_second_beside_it(kubectl, tmp_path):
    kubectl(*STRICT, "-k", Rendered("production", tmp_path, in_namespace("nightly")).folder)
    patch = ["patch", "-n", "nightly", "cronjob/relnet-train", "--type=merge", "-p"]
    kubectl(*patch, json.dumps({"spec": {"schedule": "0 * * * *"}}))

    def miss_a_run():
        long_ago = {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}
        kubectl(*patch, json.dumps(long_ago), "--subresource=status")

    miss_a_run()
    wait_for(lambda: kubectl.items("nightly", "pods", "-l", "job-name"))
    kubectl(*patch, json.dumps({"spec": {"schedule": "30 * * * *"}}))
    miss_a_run()
    wait_for(lambda: kubectl.items("nightly", "events", "--field-selector=reason=JobAlreadyActive"))

    assert len(kubectl.items("nightly", "jobs")) == 1
