"""How well real logs are read with no labels: their times, their patterns, and questions in SQL.

    python -m benchmarks.log_questions FOLDER [--only openssh ...]

Each folder within FOLDER holds `system.log`, `questions.jsonl`, and perhaps `patterns.txt` with the
true template of each line. `log_queries/` has a query for each question that the log can answer, by
the question's line. It exits 1 if a time or an answer is wrong.
"""

import argparse
import json
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

import relnet
from benchmarks.markdown import Target, conclude, table

QUERIES = Path(__file__).with_name("log_queries")
# Each log's times, read in a way written for it alone, to hold the table's against.
_TIMES = {
    "access": (r"\[(.*?)\]", "%d/%b/%Y:%H:%M:%S %z"),
    "agent": (r"ts=(\S+?\.\d{1,6})", "%Y-%m-%dT%H:%M:%S.%f"),
    "hadoop": (r"(.{23})", "%Y-%m-%d %H:%M:%S,%f"),
    "hdfs": (r"(.{13})", "%y%m%d %H%M%S"),
    "openssh": (r"(.{15})", "%b %d %H:%M:%S"),
    "spark": (r"(.{17})", "%y/%m/%d %H:%M:%S"),
    "zookeeper": (r"(.{23})", "%Y-%m-%d %H:%M:%S,%f"),
}


def right_times(log: Path, times: Sequence[datetime | None]) -> int:
    """A log that has no year may be given any."""
    pattern, spelling = _TIMES[log.parent.name]
    right = 0
    for line, given in zip(log.read_text().splitlines(), times, strict=True):
        wanted = datetime.strptime(re.findall(pattern, line)[0], spelling)
        wanted = wanted.astimezone(UTC).replace(tzinfo=None) if wanted.tzinfo else wanted
        if given and "%y" not in spelling.lower():
            wanted = wanted.replace(year=given.year)
        right += given == wanted
    return right


def grouping_accuracy(true: Sequence[str], found: Sequence[str]) -> float:
    """Return the share of lines whose group has just the lines of their true one."""
    true_sizes, found_sizes = Counter(true), Counter(found)
    both = Counter(zip(true, found, strict=True))
    return sum(n for (a, b), n in both.items() if n == true_sizes[a] == found_sizes[b]) / len(true)


def is_right(record: dict[str, Any], rows: Sequence[Sequence[object]]) -> bool:
    """A record has `lines`, `rows` by key or in order, or an `answer` that may be a set."""
    if "lines" in record:
        return Counter(row[0] for row in rows) == Counter(record["lines"])
    wanted: Any = record.get("rows", record.get("answer"))
    if isinstance(wanted, dict):
        given, expected = [(row[0], row[-1]) for row in rows], list(wanted.items())
    elif "rows" in record:
        counts = [row[-1] for row in rows if row[-1]]
        return len(counts) == len(wanted) and all(map(_is_same, counts, wanted))
    else:
        given = [(row[0], "") for row in rows]
        expected = [(one, "") for one in (wanted if isinstance(wanted, list) else [wanted])]
    found = (any(all(map(_is_same, own, one)) for own in given) for one in expected)
    return len(given) == len(expected) and all(found)


def _is_same(given: Any, wanted: Any) -> bool:
    """A number with decimals may be rounded to two of them."""
    try:
        return abs(float(given) - float(wanted)) <= 0.005 * ("." in str(wanted))
    except (TypeError, ValueError):
        return str(given).casefold().split() == str(wanted).casefold().split()


def wrong_answers(folder: Path) -> tuple[list[int], int]:
    """Return the lines of the questions that are answered wrongly, and how many have an answer."""
    queries = tomllib.loads((QUERIES / f"{folder.name}.toml").read_text())
    records = map(json.loads, (folder / "questions.jsonl").read_text().splitlines())
    asked = {at: one for at, one in enumerate(records, start=1) if not one.get("unanswerable")}
    rows = {at: relnet.query(folder / "system.log", queries[str(at)]).rows for at in asked}
    return [at for at, record in asked.items() if not is_right(record, rows[at])], len(asked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=_TIMES, default=list(_TIMES))
    args = parser.parse_args()
    warnings.simplefilter("ignore", relnet.LogWarning)

    rows, accuracies, faults = [], [], Counter[str]()
    for folder in (args.folder / name for name in args.only):
        log, truth = folder / "system.log", folder / "patterns.txt"
        found = relnet.query(log, "SELECT time, pattern FROM entries ORDER BY line").rows
        times, patterns = zip(*found, strict=True)
        right, (wrong, asked), grouped = right_times(log, times), wrong_answers(folder), ""
        faults.update(times=len(times) - right, answers=len(wrong))
        if truth.exists():
            accuracies.append(grouping_accuracy(truth.read_text().split(), patterns))
            grouped = f"{accuracies[-1]:.1%}"
        answers = f"{asked - len(wrong)} of {asked}" + (f", not {wrong}" if wrong else "")
        kinds = str(len(set(patterns)))
        rows.append([folder.name, f"{right:,} of {len(times):,}", answers, kinds, grouped])
    print(table(["Log", "Times right", "Answers right", "Patterns", "Grouping accuracy"], rows))
    print()
    targets = [
        Target(f"Wrong {x}", faults[x], 0, "{}", is_ceiling=True) for x in ("times", "answers")
    ]
    if accuracies:
        targets.append(Target("Mean grouping accuracy", fmean(accuracies), 0.9, "{:.1%}"))
    conclude(targets)


if __name__ == "__main__":
    main()
