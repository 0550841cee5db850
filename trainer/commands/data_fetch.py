"""`relnet data fetch`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from relnet.data.download import LINKS, MIRRORS, Mirror, fetch_babi
from relnet.errors import InputError
from trainer.output import log


def fetch(
    to: Annotated[Path, typer.Option(help="The folder to make.")] = Path("data/babi"),
    url: Annotated[str | None, typer.Option(help="Your own copy of the archive.")] = None,
    sha256: Annotated[str | None, typer.Option(help="That copy's SHA-256.")] = None,
) -> None:
    """Download bAbI v1.2, verify it, and unpack it."""
    if (url is None) != (sha256 is None):
        raise InputError("give --url and --sha256 together, or neither")
    fetch_babi(to, [Mirror(url, sha256)] if url and sha256 else MIRRORS, log)
    folders = [to / link for link in LINKS if (to / link).exists()]
    folders += sorted(path for path in to.iterdir() if path.is_dir() and path not in folders)
    print(*folders, sep="\n")
    log("bAbI is by Weston et al., 2015, under CC BY 3.0.")
    log(f"next: relnet train --data {shlex.quote(str(folders[0]))} --task 1")
