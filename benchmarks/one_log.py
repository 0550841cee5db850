"""How the commands' time and output grow with one log and the questions about it.

    python -m benchmarks.one_log

A made-up log of 1,000 lines has 100 questions, and one of 10,000 lines has 1,000. Each command is
timed as a whole process, with default flags. It exits 1 if the larger costs over 15 times as much.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import table

SIZES = (1_000, 10_000)  # In lines.
TARGET = 15
_PEOPLE = [f"{a} {b}" for a in ("Ada", "Bruno", "Chen", "Dara") for b in ("Ito", "Berg", "Silva")]
_EVENTS = ("{who} picked up {order}", "{order} was handed to {who}")


def write(folder: Path, lines: int) -> None:
    """`wrong.jsonl` has the test questions with wrong labels, so that each is a mistake."""
    rng, log, holders = random.Random(0), [], {}
    orders = [f"ORD-{number}" for number in rng.sample(range(10_000, 100_000), lines // 4)]
    for at in range(lines):
        order, who = rng.choice(orders), rng.choice(_PEOPLE)
        event = rng.choice(_EVENTS).format(order=order, who=who)
        log.append(f"[{at // 3_600:02}:{at // 60 % 60:02}:{at % 60:02}] {event}\n")
        holders[order] = who
    folder.mkdir()
    (folder / "orders.log").write_text("".join(log))
    asked = rng.sample(sorted(holders), 2 * (lines // 10))
    for split, own in {"train": asked[::2], "test": asked[1::2], "wrong": asked[1::2]}.items():
        records = (
            {"context_file": "orders.log", "question": f"Who has {order}?"}
            | {"answer": "nobody" if split == "wrong" else holders[order]}
            for order in own
        )
        (folder / f"{split}.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))


def measure(folder: Path, lines: int) -> dict[str, tuple[float, int]]:
    """Return each command's processor seconds, and the bytes that it printed and wrote."""
    write(data := folder / "orders", lines)
    model, wrong = ["--store", folder / "store", "--task", "orders"], data / "wrong.jsonl"
    commands: dict[str, list[object]] = {
        "data check": ["data", "check", data],
        "train": ["train", "--data", data, *model],
        "evaluate --mistakes": [
            "evaluate",
            "--data",
            wrong,
            *model,
            "--mistakes",
            folder / "a/m.jsonl",
        ],
        "pick": ["pick", "--data", wrong, *model, "--count", lines, "--out", folder / "b/p.jsonl"],
    }

    def totals() -> tuple[float, int]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        files = (path for path in folder.rglob("*") if path.is_file())
        return used.ru_utime + used.ru_stime, sum(path.stat().st_size for path in files)

    costs = {}
    for name, arguments in commands.items():
        seconds, size = totals()
        command = [sys.executable, "-m", "trainer", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode:
            sys.exit(done.stderr.decode())
        if name == "train":
            print(done.stdout.decode(), file=sys.stderr)
        costs[name] = totals()[0] - seconds, totals()[1] - size + len(done.stdout)
    return costs


def main() -> None:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = map(measure, map(Path, (first, second)), SIZES)
    rows, worst = [], 0.0
    for name, (seconds, size) in small.items():
        more_seconds, more_size = large[name]
        ratios = more_seconds / seconds, more_size / size
        worst = max(worst, *ratios)
        figures = seconds, more_seconds, ratios[0], size / 1e3, more_size / 1e3, ratios[1]
        rows.append([f"`{name}`", *(f"{figure:,.1f}" for figure in figures)])
    print(
        table(
            ["Command", "Seconds", "At 10 times", "Ratio", "KB out", "At 10 times", "Ratio"], rows
        )
    )
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
