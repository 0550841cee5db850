"""A real API server and its controllers, on loopback. With no node, pods are made but never run."""

import contextlib
import json
import secrets
import subprocess

from serving.supervisor.network import free_ports
from tests.helpers.support import program, running

_CONTROLLERS = "cronjob,job,deployment,replicaset,serviceaccount,disruption"


class Kubectl:
    def __init__(self, folder):
        self.config = folder / "kubeconfig"
        self._command = [program("kubectl"), f"--kubeconfig={self.config}"]
        self._env = {"HOME": str(folder)}

    def run(self, *arguments, stdin=""):
        command = [*self._command, *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(command, input=stdin, env=self._env, **options)

    def __call__(self, *arguments, stdin=""):
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def items(self, namespace, *arguments):
        return json.loads(self("get", "-n", namespace, "-o", "json", *arguments))["items"]


@contextlib.contextmanager
def control_plane(folder):
    etcd, peer, api = (f"127.0.0.1:{port}" for port in free_ports(3))
    key, token, kubectl = folder / "key", secrets.token_hex(), Kubectl(folder)
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    cluster = {"server": f"https://{api}", "certificate-authority": "certs/apiserver.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    kubectl.config.write_text(json.dumps(config))
    flags = {
        "etcd": {
            "listen-client-urls": f"http://{etcd}",
            "advertise-client-urls": f"http://{etcd}",
            "listen-peer-urls": f"http://{peer}",
            "initial-advertise-peer-urls": f"http://{peer}",
            "initial-cluster": f"default=http://{peer}",
        },
        "kube-apiserver": {
            "etcd-servers": f"http://{etcd}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": api.partition(":")[2],
            "endpoint-reconciler-type": "none",
            "cert-dir": "certs",
            "token-auth-file": "tokens",
            "authorization-mode": "RBAC",
            "service-account-issuer": f"https://{api}",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.96.0.0/24",
        },
        "kube-controller-manager": {
            "kubeconfig": kubectl.config,
            "leader-elect": "false",
            "secure-port": 0,
            "controllers": _CONTROLLERS,
        },
    }

    def is_ready(name):
        return name == "etcd" or kubectl.run("get", "--raw", "/readyz").returncode == 0

    with contextlib.ExitStack() as stack:
        for name, values in flags.items():
            command = [program(name), *(f"--{flag}={value}" for flag, value in values.items())]
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            options = {"cwd": folder, "env": {}, "stdout": log, "stderr": log}
            stack.enter_context(running(command, lambda name=name: is_ready(name), **options))
        yield kubectl


def stand_in_for(kubectl, group, version, kind):
    """Define another project's kind, with any fields: its real schema ships only with it."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
    kubectl("create", "-f", "-", stdin=json.dumps(definition))
    kubectl("wait", "--for=condition=established", f"crd/{plural}.{group}")
