"""The Makefile's checks, in scratch environments that nothing is installed into."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from tests.helpers.support import ROOT


def make(*arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    command = ["make", "-C", ROOT, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)


def python_posing_as(minor, path):
    """This interpreter, with another version number."""
    code = f"import runpy, sys; sys.version_info = (3, {minor}); runpy.run_path(sys.argv[1])"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {sys.executable} -c "{code}" "$@"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("minor", [10, 99])
def test_an_unsupported_python_is_refused_before_anything_is_made(tmp_path, minor):
    python = python_posing_as(minor, tmp_path / "python")

    done = make("demo", f"PYTHON={python}", f"VENV={tmp_path / 'venv'}")

    assert done.returncode != 0
    assert re.search(rf"needs Python 3\.11 to .* is 3\.{minor}; .* PYTHON=", done.stderr)
    assert not (tmp_path / "venv").exists()


def test_an_environment_of_an_unsupported_python_is_made_again_and_a_good_one_is_kept(tmp_path):
    for name in ("python", "pip"):
        python_posing_as(10, tmp_path / "bin" / name)
    (tmp_path / "pyvenv.cfg").touch()
    (mark := tmp_path / ".installed").touch()
    arguments = ["venv", f"PYTHON={sys.executable}", f"VENV={tmp_path}"]

    assert make(*arguments).returncode == 0
    assert not mark.exists()
    mark.touch()
    assert make(*arguments).returncode == 0
    assert mark.exists()


def test_the_readme_states_the_range_of_pythons():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    first, end = map(int, re.findall(r"3\.(\d+)", project["requires-python"]))

    assert f"Python 3.{first} to 3.{end - 1}" in (ROOT / "README.md").read_text()


def test_images_are_built_for_the_clusters_platform_unless_told_otherwise():
    def platforms(*settings):
        commands = make("--dry-run", "images", "BUILDER=build", *settings).stdout
        return re.findall(r"^build --platform (\S+)", commands, re.MULTILINE)

    assert platforms() == ["linux/amd64"] * 2
    assert platforms("PLATFORM=linux/arm64") == ["linux/arm64"] * 2
