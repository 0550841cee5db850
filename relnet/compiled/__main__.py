"""`python -m relnet.compiled [FOLDER]` builds the kernel, into the user's cache by default."""

import sys
from pathlib import Path

from relnet.compiled import library
from relnet.compiled.build import build

if __name__ == "__main__":
    print(library.keep(library.find() or build(), *map(Path, sys.argv[1:2])))
