"""Train and score on chats and logs that people wrote, and print the tables.

    python -m benchmarks.real_text --chats FOLDER --logqa FOLDER [--encoder NAME] [--choices]

Each folder within `--chats` holds `few.jsonl.gz`, of twenty chats, and `test.jsonl.gz`. With
`--all-chats`, its training split takes the place of the twenty. Each folder within `--logqa` holds
one log, and the three splits of its questions. With `--choices`, only the folders that have a
`choices.json` are taken. Runs are saved as in `text`.
"""

import argparse
from pathlib import Path

from benchmarks.text import Run, add_run_options, report, results
from relnet.config import Tuning

_TEST, _CHOICES = "test.jsonl.gz", "choices.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=Path)
    parser.add_argument("--all-chats", action="store_true", help="Give it another --out.")
    parser.add_argument("--logqa", type=Path)
    parser.add_argument("--encoder", help="Give it another --out.")
    parser.add_argument("--tune", choices=list(Tuning), help="Give it another --out.")
    parser.add_argument("--choices", action="store_true", help="Give it another --out.")
    add_run_options(parser, Path("data/real-text"))
    args = parser.parse_args()

    chats = sorted(args.chats.glob("*/few.jsonl.gz")) if args.chats else []
    logs = sorted(args.logqa.glob("*/test.jsonl")) if args.logqa else []
    if not (chats or logs):
        parser.error("found no data; give --chats or --logqa")
    sets = [(few.parent if args.all_chats else few, few.with_name(_TEST)) for few in chats]
    sets += [(test.parent, test) for test in logs]
    if args.choices:
        sets = [(data, test) for data, test in sets if test.with_name(_CHOICES).exists()]

    def options(test: Path) -> dict[str, object]:
        choices = test.with_name(_CHOICES) if args.choices else None
        return {"encoder": args.encoder, "tune": args.tune, "choices": choices}

    runs = [
        Run(test.parent.name, seed, args.out, data, [test], options=options(test))
        for seed in range(args.seeds)
        for data, test in sets
    ]
    print(report(results(runs, parser), targets={})[0])


if __name__ == "__main__":
    main()
