"""Made-up training records like those of benchmarks/data/inputs/messy, by the name of each file."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

Record = dict[str, Any]
_USERS = ("ada", "bruno", "chen", "dara", "emil", "farah", "gus", "hana")
_JOBS = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove")
_START = datetime(2026, 3, 1, 10, tzinfo=UTC)


def _record(lines: list[str], question: str, answer: object) -> Record:
    return {"context": "\n".join(lines), "question": question, "answer": answer}


def _by_user(line: str, question: str, value: Callable[[random.Random], str]) -> Any:
    def make(rng: random.Random) -> Record:
        values = {user: value(rng) for user in rng.sample(_USERS, rng.randint(1, 4))}
        lines = [line.format(u, one, rng.randint(200, 999)) for u, one in values.items()]
        user = rng.choice([*values])
        return _record(lines, question.format(user), values[user])

    return make


def _compared(line: str, question: str, value: Callable[[random.Random], tuple[float, str]]) -> Any:
    """The answer is the job with the least value."""

    def make(rng: random.Random) -> Record:
        while len(values := dict(value(rng) for _ in range(2))) < 2:
            pass
        jobs = dict(zip(rng.sample(_JOBS, 2), values, strict=True))
        lines = [line.format(job, values[size]) for job, size in jobs.items()]
        return _record(lines, question, min(jobs, key=jobs.__getitem__))

    return make


def _duration(rng: random.Random) -> tuple[float, str]:
    unit, seconds = rng.choice([("ms", 1e-3), ("ms", 1e-3), ("s", 1), ("min", 60)])
    return -(count := rng.randint(1, 999)) * seconds, f"{count}{unit}"


def _seconds(rng: random.Random) -> tuple[float, str]:
    return -float(text := f"{rng.uniform(0.1, 12):.{rng.randint(1, 3)}f}"), f"{text} s"


def _clock(rng: random.Random) -> tuple[float, str]:
    when = _START + timedelta(minutes=15 * rng.randint(-40, 55))
    return when.timestamp(), f"{when:%-I:%M %p}".lower()


def _zoned(rng: random.Random) -> tuple[float, str]:
    when = _START + timedelta(hours=rng.randint(-8, 8))
    zone = timezone(timedelta(hours=rng.randint(-8, 8)))
    return when.timestamp(), when.astimezone(zone).isoformat()


def _numbers(rng: random.Random) -> Record:
    slower = _compared("job {} took {}", "Which job was slower?", _seconds)
    first = _compared("job {} is due at {}", "Which job is due first?", _clock)
    return dict(rng.choice([slower, first])(rng))


def _syslog(rng: random.Random) -> Record:
    owners = {job: rng.choice(_USERS).title() for job in rng.sample(_JOBS, rng.randint(2, 4))}
    start = _START + timedelta(hours=rng.randrange(8_000))
    lines = [
        f"{start + timedelta(minutes=12 * n):%b %e %T} gate lockd[41]: {job} was freed. "
        f"New owner is {owner}"
        for n, (job, owner) in enumerate(owners.items())
    ]
    return _record(lines, f"Who owns {(job := rng.choice([*owners]))}?", owners[job])


def _release(rng: random.Random, version: str, changes: list[str]) -> str:
    body = "".join(f"  * {change}\n" for change in changes)
    who = f"{rng.choice(_USERS).title()} Lane <dev@example.org>"
    trailer = f" -- {who}  {_START:%a, %d %b %Y %T %z}"
    return f"foo ({version}) unstable; urgency=medium\n\n{body}\n{trailer}\n"


def _cve(rng: random.Random) -> str:
    return f"CVE-{rng.randint(2015, 2025)}-{rng.randint(1_000, 9_999)}"


def _file_name(rng: random.Random) -> Record:
    major = rng.randint(1, 9)
    fixes = {f"{major}.{minor}-1": _cve(rng) for minor in range(rng.randint(2, 4), 0, -1)}
    lines = [_release(rng, v, [f"Add debian/patches/{cve}.patch"]) for v, cve in fixes.items()]
    version = rng.choice([*fixes])
    return _record(lines, f"Which version fixed {fixes[version]}?", version)


def _items(rng: random.Random) -> Record:
    cves = [_cve(rng) for _ in range(rng.randint(1, 4))]
    changes = [f"Mend {rng.choice(['an overflow', 'a leak', 'a crash'])} ({cve})." for cve in cves]
    changes.insert(rng.randint(0, len(changes)), "Update.")
    return _record(
        [_release(rng, f"1.{rng.randint(1, 9)}-1", changes)], "Which CVEs does it fix?", cves
    )


LOOK_ALIKES: dict[str, Callable[[random.Random], Record]] = {
    "comma-fields": _by_user(
        "{0},GET,{2},{1}", "How many bytes did {} get?", lambda rng: str(rng.randint(1, 9_999))
    ),
    "ip-port": _by_user(
        "login by {0} from {1}:5{2}",
        "Where did {} log in from?",
        lambda rng: f"192.0.2.{rng.randint(1, 254)}",
    ),
    "ipv6-loopback": _by_user(
        "login by {0} from {1} port 5{2}",
        "Where did {} log in from?",
        lambda rng: rng.choice(["::1", f"fe80::{rng.randint(16, 255):x}"]),
    ),
    "relative-path": _by_user(
        "{0} wrote {1} at noon",
        "What did {} write?",
        lambda rng: f"{rng.choice(['.', '..'])}/{rng.choice(_JOBS)}.log",
    ),
    "durations": _compared("job {} took {}", "Which job was slower?", _duration),
    "numbers": _numbers,
    "time-zones": _compared("job {} is due at {}", "Which job is due first?", _zoned),
    "syslog-lines": _syslog,
    "id-in-file-name": _file_name,
    "two-items": _items,
}
