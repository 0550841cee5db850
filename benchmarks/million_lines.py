"""Time learnt rules on a million real lines and on forty, beside DuckDB by hand.

    python -m benchmarks.million_lines SSH_LOG --store STORE --task TASK [--lines 1000000]

The task was trained on questions about OpenSSH logs, in the wordings below. Its archive may be of
an earlier format. The long log is made as in `log_speed`, and each figure is a median.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import relnet
from benchmarks.log_speed import BY_HAND, run, write_log
from benchmarks.markdown import Target, conclude, table

_FAILED = "FROM entries WHERE contains(text, 'Failed password') AND NOT contains(text, 'repeated')"
_COUNT = "How many failed passwords came from {}?"
_BY_HAND = f"SELECT count(*) {_FAILED} AND regexp_extract(text, 'from (\\S+)', 1) = '{{}}'"
_QUESTIONS = (
    _COUNT,
    "How many different users did {} try?",
    "Did {} try an invalid user?",
    "When did {} first fail a password?",
)
_VALUES, _SHORT_LINES = 11, 40


def milliseconds(ask: Callable[[str], object], questions: Sequence[str]) -> float:
    """No question is asked twice, so no answer is remembered. The first two are not counted."""
    times = []
    for question in questions:
        started = time.perf_counter()
        ask(question)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--store", required=True)
    parser.add_argument("--task", required=True)
    parser.add_argument("--lines", type=int, default=10**6)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        text = (log := write_log(args.log, args.lines, Path(folder, "ssh.log"))).read_text()
        found = Counter(re.findall(r"Failed password .* from (\S+)", text[: 10**7]))
        addresses = [address for address, _ in found.most_common(_VALUES)]
        ours = ["-m", "trainer", "predict", "--json", "--store", args.store, "--task", args.task]
        ours += ["--context-file", str(log), "--question", _COUNT.format(addresses[0])]
        by_hand = ["-c", BY_HAND, str(log), _BY_HAND.format(addresses[0])]
        rounds = [(run(*ours), run(*by_hand)) for _ in range(args.rounds)]
    if rounds[0][0].rows[0][0] != str(rounds[0][1].rows[0][0]):
        sys.exit(f"the answers differ: {rounds[0][0].rows[0][0]} and {rounds[0][1].rows[0][0]}")
    first = [
        [statistics.median(x[n] for x in own) for n in range(3)]
        for own in zip(*rounds, strict=True)
    ]
    rows = [
        [name, *(f"{x:.1f}" for x in own)]
        for name, own in zip(("predict", "by hand"), first, strict=True)
    ]
    print(table(["First answer", "CPU seconds", "Seconds", "Peak MB"], rows), end="\n\n")

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    model, lines = relnet.load(args.store, args.task), text[: 10**6].splitlines()
    story, windows = model.prepare(text), iter(range(0, len(lines), _SHORT_LINES))

    def ask_short(question: str) -> object:
        start = next(windows)
        return model.ask("\n".join(lines[start : start + _SHORT_LINES]), question)

    asked = [[question.format(one) for one in addresses] for question in _QUESTIONS]
    later, short = ([milliseconds(ask, own) for own in asked] for ask in (story.ask, ask_short))
    rows = [[q, f"{a:.1f}", f"{b:.1f}"] for q, a, b in zip(_QUESTIONS, later, short, strict=True)]
    print(table(["On one core", "Later answers, ms", "On 40 new lines, ms"], rows), end="\n\n")
    conclude(
        [
            Target(
                "First answer: times DuckDB's CPU time",
                first[0][0] / first[1][0],
                2,
                is_ceiling=True,
            ),
            Target("The slowest later answer, ms", max(later), 20, is_ceiling=True),
            Target("The slowest answer on 40 lines, ms", max(short), 3, is_ceiling=True),
        ]
    )


if __name__ == "__main__":
    main()
