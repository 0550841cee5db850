"""Compile the kernel into the package, so that no process has to when it starts."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        built = Path(self.root, "relnet", "compiled", "built")
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "relnet.compiled", folder]
            if subprocess.run(command, cwd=self.root).returncode:
                self.app.display_warning("The kernel did not compile, so torch will answer.")
                return
            (new,) = Path(folder).iterdir()
            built.mkdir(exist_ok=True)
            if (
                not (built / new.name).exists()
                or (built / new.name).read_bytes() != new.read_bytes()
            ):
                shutil.copy(new, built)
        for stale in set(built.iterdir()) - {built / new.name}:
            stale.unlink()
