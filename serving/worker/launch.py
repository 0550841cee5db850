"""Starting TorchServe's worker without torch, which a compiled model has no use for.

The worker imports torch only to send replies that are tensors, and ours are bytes. Loading it would
take 200 MB, and most of the time until the server is ready.
"""

import importlib
import runpy
import sys
from types import ModuleType


def main() -> None:
    placeholder = ModuleType("torch")
    sys.modules.setdefault("torch", placeholder)
    importlib.import_module("ts.protocol.otf_message_handler")
    if sys.modules["torch"] is placeholder:
        del sys.modules["torch"]  # A model that needs torch then gets the real one.
    runpy.run_module("ts.model_service_worker", run_name="__main__")
