"""`python -m relnet.compiled [FOLDER]` builds the kernel, into the user's cache by default."""

import sys
from pathlib import Path

from relnet.models.recurrent.compiled.library import build_all

if __name__ == "__main__":
    print(*build_all(*map(Path, sys.argv[1:2])), sep="\n")
