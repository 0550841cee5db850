"""Time `query` and `patterns` on long logs, as whole processes, beside DuckDB by hand.

    python -m benchmarks.log_speed SSH_LOG [--lines 1000000] [--rounds 5] [--no-scale]

The lines of a real OpenSSH log are repeated, each time later and with other process ids, ports
and addresses. The same events are also written as JSON lines. DuckDB gets a reader written for
this one format, and the same query. The commands take turns, and each figure is a median.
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
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.markdown import Target, conclude, table

_LINE = re.compile(r"(\w+ +\d+ [\d:]+) (\S+) sshd\[(\d+)\]: (.*)")
_LAST_BYTE, _PORT = re.compile(r"(?<=\d\.)\d+(?![\d.])"), re.compile(r"(?<=port )\d+")
_SPAN = timedelta(days=60)
_FAILED = "FROM entries WHERE contains(text, 'Failed password')"
QUERIES = {
    "top five": f"SELECT regexp_extract(text, 'from (\\S+)', 1), count(*) {_FAILED} "
    "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5",
    "by hour": f"SELECT hour(time), count(*) {_FAILED} GROUP BY 1 ORDER BY 1",
}
_BY_FIELD = "SELECT hour(time), count(*) FROM entries WHERE fields->>'level' = 'warn' GROUP BY 1"
BY_HAND = """
import duckdb, json, sys
db = duckdb.connect()
db.execute('''
    CREATE TABLE entries AS
    SELECT strptime('2026 ' || text[:15], '%Y %b %d %H:%M:%S') AS time, text
    FROM read_csv(?, columns = {'text': 'VARCHAR'}, header = false, delim = '\x01', quote = '',
                  auto_detect = false)
''', [sys.argv[1]])
for row in db.execute(sys.argv[2]).fetchall():
    print(json.dumps(dict(enumerate(row))))
"""


class Run(NamedTuple):
    cpu: float  # In seconds, of all threads.
    wall: float
    megabytes: float
    rows: list[list[object]]


def events(seed: Path, count: int) -> Iterator[tuple[datetime, str, int, str]]:
    """Yield a time, a host, a process id and a message. They cross New Year."""
    found = [one.groups() for one in map(_LINE.match, seed.read_text().splitlines()) if one]
    rng, start = random.Random(0), datetime(2025, 12, 1)
    for first in range(0, count, len(found)):
        shift = rng.randrange(30_000)

        def other(number: re.Match[str], shift: int = shift) -> str:
            return str((int(number[0]) + shift) % (250 if len(number[0]) < 4 else 60_000))

        for at, (_, host, process, message) in enumerate(islice(found, count - first), start=first):
            changed = _PORT.sub(other, _LAST_BYTE.sub(other, message))
            yield start + _SPAN * (at / count), host, int(process) + shift, changed


def write_log(seed: Path, count: int, path: Path) -> Path:
    with path.open("w") as file:
        for when, host, process, message in events(seed, count):
            if path.suffix == ".log":
                print(f"{when:%b %e %T} {host} sshd[{process}]: {message}", file=file)
                continue
            level = "warn" if "ail" in message else "info"
            record = {"time": f"{when:%FT%T.%f}Z", "level": level, "host": host, "msg": message}
            print(json.dumps(record | {"process": {"name": "sshd", "pid": process}}), file=file)
    return path


def run(*arguments: object) -> Run:
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        rows = [list(json.loads(line).values()) for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"this failed: {command}")
    wall = time.perf_counter() - started
    return Run(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e6, rows)


def commands(log: Path, queries: dict[str, str]) -> dict[str, list[object]]:
    own = {f"query, {name}": ["query", log, sql] for name, sql in queries.items()}
    own["patterns"] = ["patterns", log]
    return {name: ["-m", "trainer", *one, "--json"] for name, one in own.items()}


def measure(named: dict[str, list[object]], rounds: int) -> dict[str, Run]:
    runs = defaultdict[str, list[Run]](list)
    for _ in range(rounds):
        for name, arguments in named.items():
            runs[name].append(run(*arguments))
    medians = {}
    for name, own in runs.items():
        cpu, wall, megabytes = map(statistics.median, zip(*(one[:3] for one in own), strict=True))
        medians[name] = Run(cpu, wall, megabytes, own[0].rows)
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=Path)
    parser.add_argument("--lines", type=int, default=10**6)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-scale", action="store_true", help="Leave out ten times the lines.")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        plain, objects = (
            write_log(args.seed, args.lines, Path(folder, x)) for x in ("a.log", "a.json")
        )
        size = objects.stat().st_size / plain.stat().st_size
        print(
            f"{plain.stat().st_size / 1e6:.0f} MB, and {size:.2f} times that as JSON\n", flush=True
        )
        own = commands(plain, QUERIES)
        named = own | {f"by hand, {x}": ["-c", BY_HAND, plain, sql] for x, sql in QUERIES.items()}
        named |= {f"JSON: {x}": one for x, one in commands(objects, {"by hour": _BY_FIELD}).items()}
        if not args.no_scale:
            long = write_log(args.seed, 10 * args.lines, Path(folder, "long.log"))
            named |= {f"ten times: {x}": one for x, one in commands(long, QUERIES).items()}
        runs = measure(named, args.rounds)

    rows = ([x, f"{r.cpu:.2f}", f"{r.wall:.2f}", f"{r.megabytes:,.0f}"] for x, r in runs.items())
    print(table(["", "CPU seconds", "Seconds", "Peak MB"], rows), end="\n\n")
    targets = [Target("patterns: CPU seconds", runs["patterns"].cpu, 4, "{:.2f}", is_ceiling=True)]

    def at_most(name: str, measured: float, limit: float) -> None:
        targets.append(Target(name, measured, limit, "{:,.2f}", is_ceiling=True))

    for name in QUERIES:
        ours, by_hand = runs[f"query, {name}"], runs[f"by hand, {name}"]
        if ours.rows != by_hand.rows:
            sys.exit(f"the answers differ: {ours.rows} and {by_hand.rows}")
        at_most(f"query, {name}: times DuckDB's CPU time", ours.cpu / by_hand.cpu, 2)
    for name in own:
        if as_json := runs.get(f"JSON: {name}"):
            at_most(f"{name}: times as long a byte as JSON", as_json.cpu / runs[name].cpu / size, 3)
        if longer := runs.get(f"ten times: {name}"):
            at_most(f"{name}: times as long, for ten times", longer.wall / runs[name].wall, 12)
            at_most(f"{name}: peak MB, for ten times", longer.megabytes, 4_000)
    conclude(targets)


if __name__ == "__main__":
    main()
