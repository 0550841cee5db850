"""Running what a manifest says as a local process, with its hosts, ports and volumes moved here."""

import base64
import contextlib
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.minio import isolated_settings
from tests.helpers.support import ROOT, program

_DOCKERFILES = {"relnet-train": "Dockerfile.gpu", "relnet-serve": "Dockerfile.serve"}
_ENTRY_POINTS = {"pushgateway": "prometheus-pushgateway", "prometheus": "prometheus"}
_INDEX = "metadata.annotations['batch.kubernetes.io/job-completion-index']"


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: dict[str, str]

    @contextlib.contextmanager
    def running(self, moves, log):
        """Start it with none of this process's settings, and with the text in `moves` replaced."""
        # Silo is not packaged outside its image. MinIO has the same options and variables.
        moves = moves | {"0.0.0.0": "127.0.0.1", "exec silo ": "exec minio "}
        env = {name: moved(value, moves) for name, value in self.env.items()}
        assert env.get("AWS_ENDPOINT_URL", "http://127.0.0.1:").startswith("http://127.0.0.1:")
        guards = isolated_settings("http://127.0.0.1:1").items()
        env = {name: value for name, value in guards if "ACCESS_KEY" not in name} | env
        folders = [Path(sys.executable).parent, Path(program("minio")).parent, os.environ["PATH"]]
        env["PATH"] = os.pathsep.join(map(str, folders))
        command = [self.command[0], *(moved(part, moves) for part in self.command[1:])]
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command, env=env, cwd=log.parent, stdout=subprocess.PIPE, stderr=errors, text=True
            ) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(60)
                finally:
                    process.kill()


def moved(text, moves):
    """Replace in one pass, since a free port may have another's digits in it."""
    pattern = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    return re.sub(pattern, lambda match: str(moves[match[0]]), text)


def image_launch(image):
    """Return the entry point and variables of an image, or of one of our Dockerfiles."""
    name = image.rpartition("/")[2].partition(":")[0]
    if name == "silo":
        return Launch([], {})
    if name in _ENTRY_POINTS:
        return Launch([program(_ENTRY_POINTS[name])], {})
    stage = (ROOT / _DOCKERFILES.get(name, name)).read_text().rpartition("\nFROM ")[2]
    pairs = " ".join(re.findall(r"^ENV (.*)", stage, re.MULTILINE)).split()
    command = json.loads(re.search(r"^ENTRYPOINT (.*)", stage, re.MULTILINE)[1])
    return Launch(command, dict(pair.split("=") for pair in pairs))


def pod_launch(rendered, workload, index=0, secrets=None):
    """Work out a container's command and environment, as the kubelet does."""
    sources = dict(secrets or {})
    for found in rendered.all("ConfigMap"):
        sources[found["metadata"]["name"]] = found["data"]
    for found in rendered.all("Secret"):
        decoded = {key: base64.b64decode(value).decode() for key, value in found["data"].items()}
        sources[found["metadata"]["name"]] = decoded
    container, env = rendered.container(workload), {}

    def expanded(text):
        return re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], text)

    for entry in container.get("envFrom", ()):
        (source,) = entry.values()
        env |= (
            sources.get(source["name"], {}) if source.get("optional") else sources[source["name"]]
        )
    for entry in container.get("env", ()):
        match entry.get("valueFrom"):
            case None:
                env[entry["name"]] = expanded(entry["value"])
            case {"fieldRef": field}:
                env[entry["name"]] = {_INDEX: str(index)}[field["fieldPath"]]
            case {"configMapKeyRef": source} | {"secretKeyRef": source}:
                env[entry["name"]] = sources[source["name"]][source["key"]]
    image = image_launch(container["image"])
    command = [*container.get("command", image.command), *container["args"]]
    return Launch(list(map(expanded, command)), image.env | env)
