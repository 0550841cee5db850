"""Compile the kernel into the package, so that no process has to when it starts."""

import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        platform = re.sub(r"[-.]", "_", sysconfig.get_platform())
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
        built = Path(self.root, "relnet/networks/recurrent/compiled/built")
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "relnet.compiled", folder]
            if subprocess.run(command, cwd=self.root).returncode:
                self.app.display_warning("The kernel did not compile, so torch will answer.")
            new = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        built.mkdir(exist_ok=True)
        old = {path.name: path.read_bytes() for path in built.iterdir()}
        for name, _ in old.items() - new.items():
            (built / name).unlink()
        for name, content in new.items() - old.items():
            (built / name).write_bytes(content)
