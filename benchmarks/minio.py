"""A real MinIO on loopback, which can be stopped and started again."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Self

from benchmarks.waiting import status_of, wait_for
from serving.config import LOOPBACK
from serving.supervisor.network import free_ports

KEYS = {"AWS_ACCESS_KEY_ID": "dummy-key", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}
_TOOLS = Path(__file__).parents[1] / ".tools" / "bin"


def find_program(name: str) -> str | None:
    """Look where `make tools` installs, and then on PATH."""
    return shutil.which(name, path=_TOOLS) or shutil.which(name)


def isolated_settings(endpoint: str) -> dict[str, str]:
    """Return the variables that keep boto3 from any other server, and from the user's keys."""
    return KEYS | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": LOOPBACK,
    }


class Minio:
    def __init__(self, folder: Path) -> None:
        self._folder, (self.port,) = folder, free_ports(1)
        self.url = f"http://{LOOPBACK}:{self.port}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        if (program := find_program("minio")) is None:
            raise SystemExit("no MinIO: run `make tools`, or put minio on PATH")
        env = {
            "HOME": str(self._folder),
            "MINIO_ROOT_USER": KEYS["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": KEYS["AWS_SECRET_ACCESS_KEY"],
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
        }
        command = [program, "server", str(self._folder / "data"), "--quiet"]
        command += ["--address", f"{LOOPBACK}:{self.port}", "--certs-dir", str(self._folder / "c")]
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
        wait_for(lambda: status_of(self.port, "/minio/health/cluster") == 200)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def become_the_store(self) -> str:
        """Point this process and its children at a new bucket here, and return its address."""
        import boto3

        for name in [name for name in os.environ if name.startswith(("AWS_", "RELNET_"))]:
            del os.environ[name]
        os.environ.update(isolated_settings(self.url))
        boto3.Session().client("s3").create_bucket(Bucket="models")
        return "s3://models"
