"""Finding the kernel's object file, or building it while torch answers in its place.

Installing relnet builds it into the package. That file is of no use once the kernel's source has
changed, or with another version of the compiler, and a new one then goes into the user's cache.
"""

import atexit
import contextlib
import functools
import hashlib
import importlib.metadata
import logging
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import platformdirs

from relnet.networks.recurrent.compiled import machine_code

logger = logging.getLogger(__name__)

SWITCH = "RELNET_COMPILED"  # Set to 0, it leaves every model to torch.

_HERE = Path(__file__).parent
INSTALLED = _HERE / "built"
_SOURCES = ("kernel/*.py", "build.py", "layout.py", "../constants.py")
_COMPILERS = ("numba", "llvmlite")
_DIGEST_BYTES = 32  # A file starts with the SHA-256 of its rest: damaged code must never run.


def is_turned_off() -> bool:
    return os.environ.get(SWITCH) == "0"


def file_name(level: str) -> str:
    paths = sorted(path for pattern in _SOURCES for path in _HERE.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths))
    digest.update(" ".join(map(importlib.metadata.version, _COMPILERS)).encode())
    return "-".join([machine_code.system(), level, digest.hexdigest()[:16]])


def find() -> bytes | None:
    """Return the fastest code there is for this processor."""
    return next(filter(None, map(find_level, machine_code.levels())), None)


def find_level(level: str) -> bytes | None:
    name, cache = file_name(level), platformdirs.user_cache_path("relnet")
    for path in (INSTALLED / name, cache / name):
        with contextlib.suppress(OSError), path.open("rb") as file:
            # A cache may be under /tmp, where another user could plant code.
            if path.parent == cache and not _is_private(os.fstat(file.fileno())):
                continue
            digest, code = file.read(_DIGEST_BYTES), file.read()
            if digest == hashlib.sha256(code).digest():
                return code
    return None


def keep(code: bytes, level: str, folder: Path | None = None) -> Path:
    """Write it in one step. The default folder is the user's cache."""
    folder = folder or platformdirs.user_cache_path("relnet")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        (part := Path(scratch, "part")).write_bytes(hashlib.sha256(code).digest() + code)
        part.chmod(0o644)
        return part.replace(folder / file_name(level))


def build_all(folder: Path | None = None) -> list[Path]:
    """Keep code for every kind of processor, since an image may run on any."""
    from relnet.networks.recurrent.compiled.build import build

    levels = machine_code.all_levels()
    found = {level: code for level in levels if (code := find_level(level))}
    codes = found if len(found) == len(levels) else build(levels)
    return [keep(code, level, folder) for level, code in codes.items()]


def check() -> None:
    """Raise OSError unless there is code for every kind of processor, and this one's loads."""
    if missing := [level for level in machine_code.all_levels() if not find_level(level)]:
        raise OSError(f"the kernel was not built for {', '.join(missing)}")
    machine_code.check_can_run()
    machine_code.Kernel(find() or b"")


def _is_private(status: os.stat_result) -> bool:
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


class PendingKernel:
    def __init__(self) -> None:
        """Load the kernel, or else start to build it. Nothing here waits or raises."""
        self.loaded: machine_code.Kernel | None = None
        try:
            machine_code.check_can_run()
            if code := find():
                self.loaded = machine_code.Kernel(code)
            else:
                self._start_build()
        except Exception as error:
            _warn_of(repr(error))

    def _start_build(self) -> None:
        # In a process of its own, or numba would hold the interpreter's lock, and keep its memory.
        paths = filter(None, [str(_HERE.parents[3]), os.environ.get("PYTHONPATH")])
        builder = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        )
        atexit.register(builder.kill)
        logger.warning(
            "warning: torch answers, more slowly, while relnet compiles its kernel; "
            "`python -m relnet.compiled` does that once and for all"
        )
        threading.Thread(target=self._finish_build, args=[builder], daemon=True).start()

    def _finish_build(self, builder: "subprocess.Popen[bytes]") -> None:
        code, log = builder.communicate()
        if builder.returncode > 0:
            _warn_of(log.decode(errors="replace").strip().rpartition("\n")[2])
        elif builder.returncode == 0:
            try:
                self.loaded = machine_code.Kernel(code)
            except Exception as error:
                _warn_of(repr(error))


def _warn_of(cause: str) -> None:
    logger.warning("warning: torch answers, more slowly, since the kernel failed: %s", cause)


@functools.cache
def kernel() -> PendingKernel:
    """The one that all the models of this process share."""
    return PendingKernel()


def _build_for_parent() -> bytes:
    """Workers that start together take turns, so that only the first has anything to do."""
    import filelock

    from relnet.networks.recurrent.compiled.build import build

    if hasattr(os, "nice"):
        os.nice(10)  # Requests are being answered meanwhile.
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            stack.enter_context(filelock.FileLock(platformdirs.user_cache_path("relnet") / "lock"))
        if code := find():
            return code
        ((level, code),) = build(machine_code.levels()[:1]).items()
        with contextlib.suppress(OSError):  # With nowhere to write, it serves the parent alone.
            keep(code, level)
    return code


if __name__ == "__main__":
    sys.stdout.buffer.write(_build_for_parent())
