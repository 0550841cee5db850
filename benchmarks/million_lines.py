"""The time and memory that rules take on a long log, beside grep's and DuckDB's.

    python -m benchmarks.million_lines [--lines 1000000]

A model learns from 70 questions about short made-up access logs. A new process, on one core, then
loads it, reads the long log and answers each kind of question. DuckDB, on one thread, parses the
same file with a regular expression and runs a query written for each kind. Every answer is checked.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import made_up_logs
from benchmarks.markdown import table

_REPEATS = 5
_LINE = r'^(\S+) - - \[[^:]+:(\S+) [^"]+"\S+ (\S+) \S+ (\d+) (\d+) rt=(\S+)'
_LOAD = """
CREATE TABLE log AS
SELECT f.ip, f.t::TIME t, f.path, f.status::INT status, f.size::INT size, f.rt::DOUBLE rt
FROM (SELECT regexp_extract(line, ?, ['ip', 't', 'path', 'status', 'size', 'rt']) AS f
      FROM read_csv(?, columns = {'line': 'TEXT'}, header = false, delim = '\t', quote = ''))
"""
_QUERIES = {
    "count": "count(*) FROM log WHERE ip = '{a.ip}'",
    "count, two values": "count(*) FROM log WHERE ip = '{a.ip}' AND status = {b.status}",
    "count above": "count(*) FROM log WHERE size > {a.size}",
    "count between": "count(*) FROM log WHERE t BETWEEN '{a.at:%H:%M:%S}' AND '{b.at:%H:%M:%S}'",
    "sum": "sum(size) FROM log WHERE ip = '{a.ip}'",
    "field of the greatest": "arg_max(path, rt) FROM log",
    "commonest": "mode(ip) FROM log",
}


def measure(tool: str, folder: Path) -> dict[str, Any]:
    """It runs in a process of its own, so that the times include importing and loading."""
    started, asked = time.perf_counter(), json.loads((folder / "asked.json").read_text())
    ask = {"relnet": _relnet, "duckdb": _duckdb}[tool](folder)
    ask(asked[0][tool])
    first, later, answers = time.perf_counter() - started, [], []
    for one in asked:
        later.append(_median_seconds(partial(ask, one[tool])))
        answers.append(ask(one[tool]))
    # Unlike getrusage, this does not count the parent that the process was forked from.
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return {"first": first, "later": later, "megabytes": int(peak) * 1024 / 1e6, "answers": answers}


def _relnet(folder: Path) -> Callable[[str], str]:
    import relnet

    story = relnet.load(folder / "store", "web").prepare((folder / "log").read_text())
    return lambda question: story.ask(question).answer


def _duckdb(folder: Path) -> Callable[[str], str]:
    import duckdb

    database = duckdb.connect(config={"threads": 1})
    database.execute(_LOAD, [_LINE, str(folder / "log")])
    return lambda query: str(database.execute(f"SELECT {query}").fetchall()[0][0])


def _median_seconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _write(folder: Path, lines: int) -> tuple[list[str], str]:
    """Write the log, the questions and the model. Return the answers, and an address to grep."""
    import relnet

    system = made_up_logs.SYSTEMS["web"]
    events = list(system.events(random.Random(0), lines))
    (folder / "log").write_text("".join(f"{event.line}\n" for event in events))
    a, b = events[10], events[50]
    asked = [
        {"relnet": kind.wordings[0].format(a=a, b=b), "duckdb": _QUERIES[name].format(a=a, b=b)}
        for name, kind in system.kinds.items()
    ]
    (folder / "asked.json").write_text(json.dumps(asked))
    relnet.train(made_up_logs.records("web", 10, 0), task="web", store=folder / "store")
    return [str(kind.answer(events, a, b)) for kind in system.kinds.values()], a.ip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10**6)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure(args.measure[0], Path(args.measure[1]))))
        return

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        answers, address = _write(Path(folder), args.lines)
        print(f"{args.lines:,} lines, {Path(folder, 'log').stat().st_size / 1e6:.0f} MB\n")
        for tool in ("relnet", "duckdb"):
            command = [sys.executable, "-m", __spec__.name, "--measure", tool, folder]
            own = json.loads(subprocess.check_output(command))
            right = sum(map(str.__eq__, own["answers"], answers))
            later = " to ".join(f"{1000 * end(own['later']):.1f}" for end in (min, max))
            figures = f"{own['first']:.1f}", later, f"{own['megabytes']:.0f}"
            rows.append([tool, *figures, f"{right} of {len(answers)}"])
        grep = ["grep", "-cF", f"{address} ", f"{folder}/log"]
        seconds = _median_seconds(lambda: subprocess.check_output(grep))
        rows.append(["grep -cF", f"{seconds:.2f}", f"{1000 * seconds:.1f}", "", ""])
    print(table(["", "First answer, s", "Later answers, ms", "Peak memory, MB", "Right"], rows))


if __name__ == "__main__":
    main()
