"""Fixtures. boto3 and TorchServe are imported on use: a GPU host may have neither."""

import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from benchmarks.minio import Minio, isolated_settings
from relnet.data.generator import generate
from relnet.networks.recurrent.compiled import library, machine_code
from relnet.registry.store import open_store
from serving.supervisor.network import free_ports
from tests.helpers.support import FORMAT_1_STORE, ROOT, program, unavailable, write_babi

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


# Java binds its ports seconds after they were found free, so only one process may start servers.
SERVING = {
    "docs",
    "encoder",
    "end_to_end",
    "fair_serving",
    "history_serving",
    "http",
    "live_models",
    "load",
    "long_stories",
    "server_faults",
    "supervisor",
    "watching",
    "recurrent_model",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        name = "ui" if item.path.parent.name == "ui" else item.path.stem.removeprefix("test_")
        serves = name in SERVING or item.path.parent.name == "infra"
        item.add_marker(pytest.mark.xdist_group("servers" if serves else name))


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment():
    """No test may see the user's own store, keys or endpoint."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "RELNET_")):
                patch.delenv(name)
        for name, value in isolated_settings(f"http://127.0.0.1:{free_ports(1)[0]}").items():
            patch.setenv(name, value)
        patch.setenv("RELNET_WORKERS", "1")  # The default depends on the machine.
        patch.setenv("RELNET_DRAIN_SECONDS", "0")
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session", autouse=True)
def kernel():
    """Installing builds it, but its source may have changed since."""
    if not all(map(library.find_level, machine_code.all_levels())):
        subprocess.run([sys.executable, "-m", "relnet.compiled"], cwd=ROOT, check=True)


@pytest.fixture(scope="session")
def babi():
    """The 10k tasks: where BABI says, where `data fetch` puts them, or where CI has them."""
    default = [ROOT / "data/babi/10k", ROOT.parent / "shared/babi/en-valid-10k"]
    for folder in [Path(os.environ["BABI"])] if "BABI" in os.environ else default:
        if folder.is_dir():
            return folder
    return unavailable("no bAbI files: run `relnet data fetch`, or set BABI to a 10k folder")


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program("minio")
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio, monkeypatch):
    """The address of a new, empty bucket."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.url)
    name = f"test-{secrets.token_hex(4)}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    """Generated stories in bAbI's two layouts, as qa1 and qa2: enough to run, not to learn."""
    folder = tmp_path_factory.mktemp("data")
    first = generate("demo-where", train=128, held_out=32)
    for split in ("train", "valid", "test"):
        write_babi(folder / f"qa1_{split}.txt", getattr(first, split))
    second = generate("demo-who", train=128, held_out=32)
    for split in ("train", "test"):
        write_babi(folder / f"qa2_couriers_{split}.txt", getattr(second, split))
    return folder


@pytest.fixture
def trained_store(tmp_path):
    """A store with two trained tasks, which the test may change."""
    return shutil.copytree(FORMAT_1_STORE, tmp_path / "store")


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "folder":
        return open_store(str(tmp_path / "new" / "store"))
    return open_store(request.getfixturevalue("bucket") + "/some/prefix/")
