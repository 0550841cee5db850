"""The supervisor's side of one history's process."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import psutil

from serving.protocol import Bounds, HistoryJob, HistoryStatus
from serving.supervisor.torchserve import python_settings


class HistoryProcess:
    def __init__(self, job: HistoryJob, on_status: Callable[[HistoryStatus], None]) -> None:
        self.job, self.status, self.started = job, HistoryStatus(), time.time()
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "serving.history_process"],
            env=os.environ | python_settings(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches the supervisor alone.
        )
        os.write(self._process.stdin.fileno(), msgspec.json.encode(job) + b"\n")
        threading.Thread(target=self._listen, args=(on_status,), daemon=True).start()

    @property
    def has_died(self) -> bool:
        return self._process.poll() is not None

    @property
    def windows(self) -> list[Bounds]:
        """Those that it holds, or is loading."""
        return self.status.windows or self.job.windows

    def memory(self) -> int:
        """Return its resident bytes, without the libraries that all processes share."""
        try:
            used = self._process.memory_info()
        except psutil.Error:
            return 0
        return int(used.rss - getattr(used, "shared", 0))

    def stop(self) -> None:
        with contextlib.suppress(psutil.Error):
            self._process.kill()
        self._process.wait()
        self._process.stdin.close()
        Path(self.job.address).unlink(missing_ok=True)

    def _listen(self, on_status: Callable[[HistoryStatus], None]) -> None:
        with self._process.stdout as lines:
            for line in lines:
                self.status = msgspec.json.decode(line, type=HistoryStatus)
                on_status(self.status)
