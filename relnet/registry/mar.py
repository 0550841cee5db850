"""TorchServe's archive format: a zip file whose manifest names a handler.

Written with `zipfile`, because `torch-model-archiver` insists on copying the handler's code in.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from relnet.registry.versions import version_time

MODEL_NAME = "relnet"  # Gives the route /predictions/relnet.

# Every archive ever written holds this name, so the module must stay importable under it.
_HANDLER = "serving.handler"
_CONFIG_FILE = "model-config.yaml"
_MAX_DEFLATED = 32 * 2**20  # An encoder's weights would take seconds, and hardly shrink.


class Batching(NamedTuple):
    """How TorchServe hands requests to the handler."""

    batch_size: int = 64  # At most. 1 turns batching off.
    delay_ms: int = 1  # How long a batch waits to fill.
    workers: int = 1
    continuous: bool = False  # A request that gets no reply comes again in the next batch.

    def yaml(self) -> str:
        return (
            f"minWorkers: {self.workers}\nmaxWorkers: {self.workers}\n"
            f"batchSize: {self.batch_size}\nmaxBatchDelay: {self.delay_ms}\n"
        ) + ("continuousBatching: true\n" if self.continuous else "")


def write_mar(
    members: Mapping[str, bytes | str], *, version: str, batching: Batching | None = None
) -> bytes:
    """Pack `members` so that TorchServe hands them to the installed relnet handler.

    The same input gives the same bytes, so two uploads of one version cannot disagree.
    """
    manifest = {
        "runtime": "python",
        # TorchServe warns without these two. The version is that of the layout we follow.
        "archiverVersion": "0.12.0",
        "createdOn": f"{version_time(version) or datetime(1980, 1, 1):%d/%m/%Y %H:%M:%S}",
        "model": {
            "modelName": MODEL_NAME,
            "modelVersion": version,
            "handler": _HANDLER,
            "configFile": _CONFIG_FILE,
        },
    }
    files = {
        "MAR-INF/MANIFEST.json": json.dumps(manifest, indent=2),
        _CONFIG_FILE: (batching or Batching()).yaml(),
        **members,
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as mar:
        for name, content in files.items():
            method = zipfile.ZIP_DEFLATED if len(content) < _MAX_DEFLATED else zipfile.ZIP_STORED
            mar.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()
