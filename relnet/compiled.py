"""`python -m relnet.compiled` builds the kernel, or checks that it has been built."""

import argparse
import sys
from pathlib import Path

from relnet.networks.recurrent.compiled import library


def main() -> None:
    parser = argparse.ArgumentParser("python -m relnet.compiled", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="By default, the user's cache.")
    parser.add_argument(
        "--check", action="store_true", help="Build nothing; fail if it is missing."
    )
    args = parser.parse_args()
    try:
        if args.check:
            library.check()
        else:
            print(*library.build_all(args.folder), sep="\n")
    except OSError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
