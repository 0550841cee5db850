"""`python -m relnet.compiled [FOLDER]` builds the kernel, into the user's cache by default."""

import sys
from pathlib import Path

from relnet.compiled import library, machine_code
from relnet.compiled.build import build

if __name__ == "__main__":
    levels = machine_code.levels()
    if len(levels) > 1:  # An image may run on older processors, but hardly on one without AVX2.
        levels = levels[:-1]
    found = {level: code for level in levels if (code := library.find_level(level))}
    for level, code in (found if len(found) == len(levels) else build(levels)).items():
        print(library.keep(code, level, *map(Path, sys.argv[1:2])))
