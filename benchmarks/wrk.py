"""Load from wrk, which sends given requests in turn over kept-alive connections."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH, call

Bodies = Sequence[Mapping[str, Any]]

_SCRIPT = """
local requests, sent = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  local failed = 0
  for _, count in pairs(summary.errors) do failed = failed + count end
  print(summary.requests, failed, summary.duration, latency:percentile(50), latency:percentile(99))
end
"""


@dataclass(frozen=True)
class Load:
    rate: float  # Answers a second.
    median_ms: float
    p99_ms: float


def check_installed() -> None:
    if shutil.which("wrk") is None:
        sys.exit("wrk is not on PATH; install it, for example with `apt-get install wrk`")


def wrk(port: int, bodies: Sequence[object], connections: int, seconds: int) -> Load:
    """A single failed request ends the benchmark: a refusal is quick, and is no answer."""
    with tempfile.TemporaryDirectory() as folder:
        script, lines = Path(folder, "script.lua"), Path(folder, "bodies.jsonl")
        script.write_text(_SCRIPT)
        lines.write_text("".join(f"{json.dumps(body)}\n" for body in bodies))
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"-s{script}"]
        command = ["wrk", *options, f"http://{LOOPBACK}:{port}{PREDICTION_PATH}", "--", str(lines)]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # wrk leaves its last requests in the server's queue, and this one waits behind them.
    call(LOOPBACK, port, PREDICTION_PATH, bodies[0])
    answered, failed, microseconds, median, p99 = map(float, report.splitlines()[-1].split())
    if failed or not answered:
        sys.exit(f"requests failed:\n{report}")
    return Load(answered / microseconds * 1e6, median / 1e3, p99 / 1e3)
