"""Train with a pretrained encoder, and score on wording that training never had.

    python -m benchmarks.encoder [--encoder NAME] [--babi data/babi/1k --reworded FOLDER]
                                 [--propara FOLDER] [--only incidents ...]

`--reworded` holds qa2-new-verbs.jsonl and qa2-new-syntax.jsonl: bAbI task 2's test questions with
every statement reworded. Rows whose data is not given are left out. Runs are saved and resumed as
in `benchmarks.text`. It exits 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.text import DATA, Run, add_run_options, report, results
from relnet.networks.encoder.files import RECOMMENDED

_LOGS = ("incidents", "custody")
TARGETS = {
    **{(name, "familiar"): 98 for name in _LOGS},
    **{(name, "new_names"): 95 for name in _LOGS},
    **{(name, "new_story_wording"): 92 for name in _LOGS},
    ("incidents", "new_question_wording"): 90,
    ("qa2", "qa2-new-verbs"): 97,
    ("qa2", "qa2-new-syntax"): 90,
    ("propara", "test"): 58,
}


def plan(seed: int, args: argparse.Namespace) -> list[Run]:
    def run(name: str, data: Path, tests: list[Path], *by: str) -> Run:
        return Run(name, seed, args.out, data, tests, by, {"encoder": args.encoder})

    logs = (DATA / "logs" / name for name in _LOGS)
    runs = [run(log.name, log, [log / "test.jsonl.gz"], "slice") for log in logs]
    if args.babi and args.reworded:
        runs.append(run("qa2", args.babi, sorted(args.reworded.glob("qa2-new-*"))))
    if args.propara:
        runs.append(run("propara", args.propara, [args.propara / "test.jsonl"]))
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=RECOMMENDED)
    for name in ("--babi", "--reworded", "--propara"):
        parser.add_argument(name, type=Path)
    add_run_options(parser, Path("data/encoder"))
    args = parser.parse_args()

    runs = [run for seed in range(args.seeds) for run in plan(seed, args)]
    tables, all_met = report(results(runs, parser), TARGETS)
    print(tables)
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
