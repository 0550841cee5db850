import subprocess

import pytest

from benchmarks.minio import KEYS
from tests.helpers.support import program
from tests.infra.manifests import INFRA


@pytest.fixture
def keys(minio, bucket, tmp_path):
    """Make a MinIO user for the trainer and one for the server, and return their keys."""
    name = bucket.removeprefix("s3://")
    admin = minio.url.replace("//", f"//{':'.join(KEYS.values())}@")

    def mc(*arguments):
        env = {"HOME": str(tmp_path), "MC_HOST_here": admin, "MC_UPDATE": "off"}
        subprocess.run([program("mc"), "admin", *arguments], env=env, check=True, timeout=60)

    made = {}
    for role, files in {"trainer": ["trainer"], "server": ["server", "server-histories"]}.items():
        user = f"{role}-{name[-8:]}"
        mc("user", "add", "here", user, "dummy-secret")
        for file in files:
            policy, own = tmp_path / f"{file}.json", f"{file}-{name[-8:]}"
            text = (INFRA / "policies" / policy.name).read_text()
            policy.write_text(text.replace("my-bucket", name))
            mc("policy", "create", "here", own, policy)
            mc("policy", "attach", "here", own, "--user", user)
        made[role] = {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": "dummy-secret"}
    return made
