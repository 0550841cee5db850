"""The servers that are measured, each on free loopback ports until its block ends."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from serving.config import LOOPBACK
from serving.supervisor.network import call, free_ports

_START_SECONDS = 120
_LARGE = re.compile("/(torch|llvmlite|numpy)")


@dataclass(frozen=True)
class Server:
    port: int
    ops_port: int
    pid: int

    def pss_by_process(self) -> list[int]:
        """Return the bytes of the supervisor, Java and then the workers.

        Large libraries count whole, since PSS would charge half of them to the benchmark.
        """
        top = psutil.Process(self.pid)
        return [
            sum(one.rss if _LARGE.search(one.path) else one.pss for one in process.memory_maps())
            for process in (top, *top.children(recursive=True))
        ]


@contextlib.contextmanager
def our_server(store: Path | str, *flags: str) -> Iterator[Server]:
    port, ops_port = free_ports(2)
    options = ["--store", str(store), "--port", str(port), "--ops-port", str(ops_port), *flags]
    command = [sys.executable, "-m", "trainer", "serve", "--drain-seconds", "0", *options]
    with _running(command, lambda: call(LOOPBACK, ops_port, "/readyz")[0] == 200) as pid:
        yield Server(port, ops_port, pid)


@contextlib.contextmanager
def _running(command: Sequence[str], is_ready: Callable[[], bool]) -> Iterator[int]:
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while process.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(OSError):
                    if is_ready():
                        break
                time.sleep(0.05)
            else:
                log.seek(0)
                sys.exit(f"the server did not start:\n{log.read()}")
            yield process.pid
        finally:
            process.terminate()
            process.wait()
            # TorchServe's launcher leaves Java and the workers behind.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
