"""Today's code and an earlier release's, each to be run as processes of its own."""

import os
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FIRST_RELEASE = "76331be"
ROOT = Path(__file__).parents[1]
OUT = Path("data/bench")
STORE = OUT / "today" / "store"


@dataclass(frozen=True)
class Release:
    code: Path
    out: Path

    @property
    def store(self) -> Path:
        return self.out.absolute() / "store"

    @property
    def where(self) -> dict[str, Any]:
        """The arguments with which `subprocess` runs this code."""
        return {"cwd": self.code, "env": os.environ | {"PYTHONPATH": str(self.code)}}


def today(out: Path) -> Release:
    return Release(ROOT, out / "today")


def first_release(out: Path) -> Release:
    return release_at(FIRST_RELEASE, out)


def release_at(commit: str, out: Path) -> Release:
    """Its code comes from git, and runs with the packages that are installed now."""
    release = Release((out / commit / "code").absolute(), out / commit)
    with tempfile.TemporaryFile() as packed:
        subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=packed, check=True)
        packed.seek(0)
        with tarfile.open(fileobj=packed) as files:
            files.extractall(release.code, filter="data")
    return release
