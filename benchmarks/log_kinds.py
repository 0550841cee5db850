"""Labelled questions of eight kinds about seven real logs, each read from `NAME/system.log`.

The questions are model-written, and the scripts here give the answers. `access` is from
elastic/examples, `agent` from grafana/loki's test data, and the other logs are Loghub's.

Training takes runs of lines from a log's first quarter and last fifth, and testing from the lines
between, so they share no line. Runs on the same side overlap, so their answers are not independent.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any, NamedTuple

_DRAWS = 20  # For each record wanted.


class Question(NamedTuple):
    kind: str
    wording: str
    answer: Callable[[str, str], object]  # Of the text and the escaped value. None skips the draw.
    values: str = ""  # The pattern that finds the values for the wording's `{}`.


def records(
    folder: Path, name: str, each: int, seed: int, *, is_test: bool
) -> list[dict[str, Any]]:
    """Return `each` records of every question about a log, or as many as the draws give."""
    lines = (folder / name / "system.log").read_text(encoding="utf-8").splitlines()
    made = list[dict[str, Any]]()
    for title, question in LOGS[name].items():
        rng = random.Random(f"{name} {title} {seed} {is_test}")
        drawn = dict[tuple[str, str], list[str]]()
        for _ in range(each * _DRAWS):
            text = _run(lines, rng, is_test)
            if values := sorted(set(_all(question.values, text))) if question.values else [""]:
                value = rng.choice(values)
                if (answer := question.answer(text, re.escape(value))) is not None:
                    items = list(map(str, answer if isinstance(answer, list) else [answer]))
                    drawn[text, question.wording.format(value)] = items
        # Every distinct answer is taken once before any is taken twice.
        seen, repeats = Counter[tuple[str, ...]](), {}
        for pair, items in drawn.items():
            seen[tuple(items)] += 1
            repeats[pair] = seen[tuple(items)]
        for text, asked in sorted(drawn, key=repeats.__getitem__)[:each]:
            record = {"context": text, "question": asked, "answer": drawn[text, asked]}
            made.append(record | {"kind": question.kind, "name": title})
    return made


def _run(lines: Sequence[str], rng: random.Random, is_test: bool) -> str:
    first, last = len(lines) // 4, len(lines) * 4 // 5
    part = lines[first:last] if is_test else rng.choice([lines[:first], lines[last:]])
    least, most = (400, 1000) if is_test else (150, 300)
    length = rng.randint(least, min(most, len(part)))
    start = rng.randint(0, len(part) - length)
    return "\n".join(part[start : start + length])


def _all(pattern: str, text: str) -> list[str]:
    return re.findall(pattern, text, re.MULTILINE)


def _count(pattern: str) -> Callable[[str, str], int]:
    return lambda text, value: len(_all(pattern.format(value), text))


def _rounded(number: Decimal, places: int) -> Decimal:
    return number.quantize(Decimal(10) ** -places, ROUND_HALF_UP)


def _share(part: str, whole: str, places: int, unit: str = "") -> Callable[[str, str], str]:
    def answer(text: str, value: str) -> str:
        share = Decimal(_count(part)(text, value)) / len(_all(whole, text))
        return f"{_rounded(share * (100 if unit == '%' else 1), places)}{unit}"

    return answer


def _nearest_rank(values: Sequence[str], percent: int) -> int | None:
    return sorted(map(int, values))[math.ceil(len(values) * percent / 100) - 1] if values else None


def _interpolated(values: Sequence[str], percent: int, places: int) -> Decimal | None:
    if not (numbers := sorted(map(Decimal, values))):
        return None
    at = Decimal((len(numbers) - 1) * percent) / 100
    low, high = numbers[math.floor(at)], numbers[math.ceil(at)]
    return _rounded(low + (high - low) * (at % 1), places)


def _top(pattern: str, size: int) -> Callable[[str, str], list[str] | None]:
    def answer(text: str, _: str) -> list[str] | None:
        top = Counter(_all(pattern, text)).most_common(size + 1)
        has_ties = len({count for _, count in top}) < len(top)
        return None if has_ties or len(top) < size else [value for value, _ in top[:size]]

    return answer


def _spans(text: str, start: str, end: str) -> dict[str, int | None]:
    """The seconds from each id's first start to its next end, or None if it has no end.

    Only the time of day is read, since neither log with such pairs passes midnight.
    """
    started, spans = dict[str, datetime](), dict[str, int | None]()
    for match in re.finditer(rf"(?m)^.{{7,9}}(\d\d:\d\d:\d\d) .*(?:{start}|{end})", text):
        time, opened, closed = match.groups()
        if opened and opened not in started:
            started[opened], spans[opened] = datetime.strptime(time, "%H:%M:%S"), None
        elif closed in started and spans[closed] is None:
            spans[closed] = (datetime.strptime(time, "%H:%M:%S") - started[closed]).seconds
    return spans


def _unended(text: str, start: str, end: str) -> list[str]:
    return [key for key, seconds in _spans(text, start, end).items() if seconds is None]


_STATUS = r'HTTP/1\.\d" '
_INVALID = r"\]: Invalid user .* from "
_PEER = r"Received connection request /"
_LOGIN = r"sshd\[(\d+)\]: Invalid user", r"sshd\[(\d+)\]: (?:error: )?Received disconnect"
_TASK = r"Running task .*\(TID (\d+)\)", r"Finished task .*\(TID (\d+)\)"

LOGS: dict[str, dict[str, Question]] = {
    "access": {
        "4xx or 5xx": Question(
            "constant",
            "How many requests got a 4xx or 5xx response?",
            _count(_STATUS + r"[45]\d\d "),
        ),
        "404s of a client": Question(
            "constant",
            "How many 404s did {} get?",
            _count("^{} .*" + _STATUS + "404 "),
            rf"^(\S+) .*{_STATUS}[345]",
        ),
        "share of 200s": Question(
            "share",
            "What percentage of requests returned 200?",
            _share(_STATUS + "200 ", "^.", 1, "%"),
        ),
        "p95 size": Question(  # Responses whose size is `-` are left out.
            "percentile",
            "What is the p95 response size in bytes?",
            lambda text, _: _nearest_rank(_all(_STATUS + r"\d+ (\d+) ", text), 95),
        ),
        "top clients": Question(
            "top", "Who are the top five clients by number of requests?", _top(r"^(\S+) ", 5)
        ),
        "requests under a directory": Question(
            "part of a token",
            "How many requests hit the top-level {} directory?",
            _count(r'\] "[A-Z]+ /{}/'),
            r'\] "[A-Z]+ /([\w-]+)/',
        ),
    },
    "agent": {
        "fraction of errors": Question(
            "share", "What fraction of the entries are errors?", _share(" level=error ", "^.", 3)
        ),
    },
    "hadoop": {
        # Warnings and errors only occur after line 800, so training sees them in the last fifth.
        "warn or error": Question(
            "either",
            "How many entries are at WARN or ERROR level?",
            _count(r"^\S+ \S+ (?:WARN|ERROR) "),
        ),
        # Progress is only reported in lines 200 to 1,200, so training sees it in the first quarter.
        "median progress": Question(
            "percentile",
            "What is the median progress reported by {}?",
            lambda text, attempt: _interpolated(_all(rf"{attempt} is : (\S+)", text), 50, 3),
            r"Progress of TaskAttempt (\S+)",
        ),
    },
    "hdfs": {
        "short blocks": Question(
            "constant",
            "How many received blocks were smaller than a full 64 MiB?",
            lambda text, _: sum(int(n) < 2**26 for n in _all(r"Received .* size (\d+)", text)),
        ),
        "top components": Question(
            "top", "Which three components are the noisiest?", _top(r" (?:INFO|WARN) (\S+): ", 3)
        ),
        "directory of a block": Question(
            "part of a token",
            "Which subdirectory was {} deleted from?",
            lambda text, block: _all(rf"Deleting block {block} file \S+/(subdir\d+)/", text)[0],
            r"Deleting block (\S+) file \S+/subdir",
        ),
    },
    "openssh": {
        "invalid user or disconnect": Question(
            "either",
            'How many "Invalid user" or "Received disconnect" entries are there for {}?',
            _count(rf"(?:{_INVALID}|Received disconnect from ){{}}\b"),
            r" from (\d+\.[\d.]+)",
        ),
        "top sources of invalid users": Question(
            "top",
            'What are the top three addresses by "Invalid user" entries?',
            _top(_INVALID + r"(\S+)", 3),
        ),
        "time to disconnect": Question(
            "paired duration",
            "How many seconds after its invalid user did sshd process {} receive a disconnect?",
            lambda text, pid: _spans(text, *_LOGIN).get(pid),
            _LOGIN[0],
        ),
        "longest time to disconnect": Question(
            "paired duration",
            "What is the longest an sshd process took from invalid user to received disconnect, "
            "in seconds?",
            lambda text, _: max(
                (s for s in _spans(text, *_LOGIN).values() if s is not None), default=None
            ),
        ),
        "never disconnected": Question(
            "never ended",
            'How many sshd processes logged "Invalid user" but never "Received disconnect"?',
            lambda text, _: len(_unended(text, *_LOGIN)),
        ),
    },
    "spark": {
        "p90 Python time": Question(
            "percentile",
            "What is the 90th percentile of the Python runner's total time?",
            lambda text, _: _interpolated(_all(r"Times: total = (\d+)", text), 90, 1),
        ),
        "time of a task": Question(
            "paired duration",
            "How many seconds did TID {} take from running to finished?",
            lambda text, tid: _spans(text, *_TASK).get(tid),
            _TASK[0],
        ),
        "unfinished tasks": Question(
            "never ended",
            "Which TIDs started running but never finished?",
            lambda text, _: _unended(text, *_TASK),
        ),
    },
    "zookeeper": {
        "broken or leaving": Question(
            "either",
            "How many times did a connection break or a send worker leave its thread?",
            _count(" - (?:Connection broken|Send worker leaving thread)"),
        ),
        "share of a peer": Question(
            "share",
            "What percentage of the received connection requests came from {}?",
            _share(_PEER + "{}:", _PEER, 1, "%"),
            _PEER + r"([\d.]+):",
        ),
        "busiest peer": Question(
            "part of a token",
            "Which host did we receive the most connection requests from?",
            _top(_PEER + r"([\d.]+):", 1),
        ),
    },
}
