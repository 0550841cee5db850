"""Downloading bAbI v1.2 (Weston et al., 2015; CC BY 3.0). Its authors' address is gone."""

import hashlib
import http.client
import io
import tarfile
import tempfile
import time
import urllib.request
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import relnet
from relnet.data.files import BABI_FILE, babi_subfolders
from relnet.errors import InputError, RelnetError


@dataclass(frozen=True)
class Mirror:
    url: str
    sha256: str


MIRRORS = (
    Mirror(
        "https://parl.ai/downloads/babi/babi.tar.gz",
        "f7f0bee187efca0d81c3daac1b162cda4eb7f9505dee5ad6846eabbed3dbf92e",
    ),
    Mirror(
        "https://s3.amazonaws.com/text-datasets/babi_tasks_1-20_v1-2.tar.gz",
        "84f5296ab9a1ad0dc9464e08c491d65cd08830fca3acae9ab86f75e0fb81573c",
    ),
)
# The mirrors name their English folders differently. These links give each size one path.
LINKS = {
    "10k": ("en-valid-10k", "en-valid-10k-nosf", "en-10k"),
    "1k": ("en", "en-valid", "en-valid-nosf"),
}
MAX_BYTES = 100 * 2**20  # Five times the larger mirror's file.
_MAX_SECONDS = 1_800
_CREDITS = ("LICENSE.txt", "README.txt")


def fetch_babi(folder: Path, mirrors: Sequence[Mirror], report: Callable[[str], None]) -> None:
    """Fill `folder` from the first mirror that works. It appears whole or not at all."""
    try:
        if babi_subfolders(folder):
            report(f"{folder} already holds bAbI; nothing was downloaded")
            return
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files; name a new or empty folder with --to")
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".babi-") as scratch:
            staged = Path(scratch, "babi")
            _unpack(_download_any(mirrors, report), staged)
            _link_sizes(staged)
            staged.replace(folder)
    except OSError as error:
        raise RelnetError(f"cannot write to {folder}: {error}; name another with --to") from None


def _download_any(mirrors: Sequence[Mirror], report: Callable[[str], None]) -> bytes:
    failures = []
    for mirror in mirrors:
        report(f"downloading {mirror.url}")
        try:
            return _download(mirror)
        except (OSError, ValueError, http.client.HTTPException) as error:
            failures.append(f"  {mirror.url}: {error}")
    remedy = "Check the network, or name another copy with --url and --sha256."
    raise RelnetError("\n".join(["cannot download bAbI:", *failures, remedy]))


def _download(mirror: Mirror) -> bytes:
    headers = {"User-Agent": f"relnet/{relnet.__version__}"}
    deadline = time.monotonic() + _MAX_SECONDS
    data = bytearray()
    with urllib.request.urlopen(urllib.request.Request(mirror.url, None, headers), timeout=30) as r:
        while chunk := r.read1(2**20):
            data += chunk
            if len(data) > MAX_BYTES:
                raise ValueError(f"the file is larger than the limit of {MAX_BYTES:,} bytes")
            if time.monotonic() > deadline:
                raise TimeoutError(f"not finished after {_MAX_SECONDS} seconds")
    if (found := hashlib.sha256(data).hexdigest()) != mirror.sha256.lower():
        raise ValueError(f"its SHA-256 is {found}, not {mirror.sha256}")
    return bytes(data)


def _unpack(archive: bytes, folder: Path) -> None:
    """Keep the task files and credits. Only a member's last two names are ever used as a path."""
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            for member in tar:
                path = PurePosixPath(member.name)
                if not member.isfile() or ".." in path.parts:
                    continue
                if BABI_FILE.fullmatch(path.name):
                    target = folder / path.parent.name / path.name
                elif path.name in _CREDITS:
                    target = folder / path.name
                else:
                    continue
                content = tar.extractfile(member)
                assert content is not None
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content.read())
    except (tarfile.TarError, EOFError):
        raise InputError("the download is not a whole tar archive; check --url") from None
    if not any(folder.rglob("qa*")):
        raise InputError("the download holds no bAbI task files; check --url")


def _link_sizes(folder: Path) -> None:
    for link, names in LINKS.items():
        present = [name for name in names if (folder / name).is_dir()]
        if present and not (folder / link).exists():
            (folder / link).symlink_to(present[0])
