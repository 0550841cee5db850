"""The manifests, edited and rendered as a user would."""

import shutil
import subprocess

import yaml

from tests.helpers.support import ROOT, program

INFRA = ROOT / "infra"
WITH_COMPONENTS = {"# - ../../components/": "- ../../components/"}


class Rendered:
    def __init__(self, overlay, folder, edits=None):
        """`edits` replaces text in the overlay's own files."""
        self.folder = shutil.copytree(INFRA, folder / "infra") / "overlays" / overlay
        for old, new in (edits or {}).items():
            (path,) = [path for path in self.folder.iterdir() if old in path.read_text()]
            path.write_text(path.read_text().replace(old, new))
        command = [program("kubectl"), "kustomize", self.folder]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        self.objects = list(yaml.safe_load_all(done.stdout))
        self.namespace = self.one("Namespace")["metadata"]["name"]

    def all(self, *kinds):
        return [found for found in self.objects if found["kind"] in kinds]

    def one(self, kind, name=None):
        (found,) = [x for x in self.all(kind) if name in (None, x["metadata"]["name"])]
        return found

    def pods(self):
        """Each workload's pod template, by the workload's name."""
        return {
            workload["metadata"]["name"]: spec.get("jobTemplate", workload)["spec"]["template"]
            for workload in self.all("Deployment", "CronJob")
            for spec in [workload["spec"]]
        }

    def selected(self, labels):
        pods = self.pods().items()
        return [name for name, pod in pods if labels.items() <= pod["metadata"]["labels"].items()]

    def container(self, workload):
        (container,) = self.pods()[workload]["spec"]["containers"]
        return container

    def ports(self, workload):
        ports = self.container(workload).get("ports", ())
        return {port["name"]: port["containerPort"] for port in ports}
