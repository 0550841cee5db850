"""Exit unless this Python is in pyproject.toml's range. Old releases must be able to run this."""

import re
import sys
from pathlib import Path

project = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")
first, end = map(int, re.findall(r'requires-python = ">=3\.(\d+),<3\.(\d+)"', project)[0])
if not (3, first) <= sys.version_info[:2] < (3, end):
    sys.exit(
        f"relnet needs Python 3.{first} to 3.{end - 1}, and {sys.executable} is "
        f"{sys.version_info[0]}.{sys.version_info[1]}; name another: make PYTHON=python3.{first}"
    )
