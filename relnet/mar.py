"""TorchServe's archive format: a zip file whose manifest names a handler.

Written with `zipfile`, because `torch-model-archiver` insists on copying the handler's code in.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from datetime import UTC, datetime

MODEL_NAME = "relnet"  # Gives the route /predictions/relnet.

# Every archive ever written holds this name, so the module must stay importable under it.
_HANDLER = "serving.handler"
_CONFIG_FILE = "model-config.yaml"
# Not a delay of 0: TorchServe silently reads that as 100 ms.
_CONFIG = {"minWorkers": 1, "maxWorkers": 1, "batchSize": 32, "maxBatchDelay": 1}


def write_mar(members: Mapping[str, bytes | str], *, version: str) -> bytes:
    """Pack `members` so that TorchServe hands them to the installed relnet handler."""
    manifest = {
        "runtime": "python",
        # TorchServe warns without these two. The version is that of the layout we follow.
        "archiverVersion": "0.12.0",
        "createdOn": f"{datetime.now(UTC):%d/%m/%Y %H:%M:%S}",
        "model": {
            "modelName": MODEL_NAME,
            "modelVersion": version,
            "handler": _HANDLER,
            "configFile": _CONFIG_FILE,
        },
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as mar:
        mar.writestr("MAR-INF/MANIFEST.json", json.dumps(manifest, indent=2))
        mar.writestr(_CONFIG_FILE, "".join(f"{key}: {value}\n" for key, value in _CONFIG.items()))
        for name, content in members.items():
            mar.writestr(name, content)
    return buffer.getvalue()
