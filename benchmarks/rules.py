"""Train and score on questions that count, add up and list, and print the tables.

    python -m benchmarks.rules [--system-logs FOLDER] [--changelogs FOLDER] [--encoder NAME]
        [--log-questions FOLDER] [--as-given FOLDER ...]

Each folder within `--system-logs` holds `train.jsonl` and `test.jsonl`, whose records have a `kind`
and a `slice`. `--changelogs` holds those two files itself, and is also trained on in excerpts.
`--log-questions` holds the logs of `log_kinds`. Each folder within an `--as-given` one holds the
two files too, and is only trained on as it is. Four made-up logs are always run.

Each log is trained on as it is, with one label in ten swapped for another of its kind, and with the
encoder if one is named. The seed chooses the swapped labels and the validation questions, and makes
the made-up logs. Runs are saved as in `text`.
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import log_kinds, made_up_logs
from benchmarks.markdown import table
from benchmarks.text import Run, add_run_options, report, results
from relnet.doubts import SURE

Records = list[dict[str, Any]]

_TRAIN, _TEST = 10, 20  # Questions of each kind, in a made-up log.


def with_wrong_labels(records: Records, seed: int) -> Records:
    rng, changed = random.Random(seed), [dict(record) for record in records]
    wanted = round(len(records) / 10)
    for record in rng.sample(changed, len(changed)):
        own = record["kind"], record["answer"]
        others = [r["answer"] for r in records if r["kind"] == own[0] and r["answer"] != own[1]]
        if wanted and others:
            record["answer"], wanted = rng.choice(others), wanted - 1
    return changed


def plan(seed: int, args: argparse.Namespace) -> Iterator[Run]:
    def written(name: str, records: Records) -> Path:
        path: Path = args.out / "data" / f"{name}-{seed}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    logs = {}
    for test in sorted(args.system_logs.glob("*/test.jsonl")) if args.system_logs else ():
        logs[test.parent.name] = _read(test.with_name("train.jsonl")), test
    for name in made_up_logs.SYSTEMS:
        asked = [
            record | {"slice": part}
            for wording, part in enumerate(["familiar", "new_wording"])
            for record in made_up_logs.records(name, _TEST, -1 - seed, wording)
        ]
        logs[name] = made_up_logs.records(name, _TRAIN, seed), written(f"{name}-test", asked)
    for name, (records, test) in logs.items():
        clean, wrong = written(name, records), f"{name}-wrong-labels"
        yield Run(name, seed, args.out, clean, [test], ["slice"])
        swapped = written(wrong, with_wrong_labels(records, seed))
        yield Run(wrong, seed, args.out, swapped, [test], ["slice"])
        if args.encoder:
            options = {"encoder": args.encoder}
            yield Run(f"{name}-encoder", seed, args.out, clean, [test], ["slice"], options)
    for name in log_kinds.LOGS if args.log_questions else ():
        train, test = (
            written(
                f"{name}-{each}",
                log_kinds.records(args.log_questions, name, each, seed, is_test=each == _TEST),
            )
            for each in (_TRAIN, _TEST)
        )
        yield Run(f"kinds-{name}", seed, args.out, train, [test], ["kind", "name"])
    for test in sorted(one for folder in args.as_given for one in folder.glob("*/test.jsonl")):
        name = f"{test.parents[1].name}-{test.parent.name}"
        yield Run(name, seed, args.out, test.with_name("train.jsonl"), [test])
    if folder := args.changelogs:
        train, test = folder / "train.jsonl", folder / "test.jsonl"
        yield Run("changelogs", seed, args.out, train, [test], ["kind"])
        cut = written("changelog-excerpts", list(map(_excerpt, _read(train))))
        yield Run("changelog-excerpts", seed, args.out, cut, [test])


def _excerpt(record: dict[str, Any]) -> dict[str, Any]:
    """Keep four entries of a changelog, up to the first with the answer, and count again."""
    entries, answer = re.split(r"(?m)^(?=\S+ \()", record["context"])[1:], record["answer"]
    named = re.findall(r"\S*\d[^\s?]*", record["question"])
    clue = f"({named[0]})" if named else record["question"].split(" did ")[1].removesuffix(" make?")
    clue = f"({answer})" if record["kind"] == "cve" else clue
    at = max(3, next((at for at, entry in enumerate(entries) if clue in entry), 0))
    kept = entries[at - 3 : at + 1]
    if record["kind"] == "count":
        answer = str(sum(f" -- {clue} <" in entry for entry in kept))
    return record | {"context": "".join(kept), "answer": answer}


def _read(path: Path) -> Records:
    """Each record gets its log's text, so that it can be written elsewhere."""
    records = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    for record in records:
        record["context"] = path.with_name(record.pop("context_file")).read_text(encoding="utf-8")
    return records


def _precision(rows: Sequence[dict[str, Any]]) -> str:
    parts = [part for row in rows for part in row["parts"].values()]
    asked, sure, right = (sum(p[n] for p in parts) for n in ("questions", "sure", "sure_and_right"))
    return f"{sure:,} of {asked:,} answers score {SURE} or more, and {right:,} of those are right."


def _doubts(rows: Sequence[dict[str, Any]]) -> str:
    sums = defaultdict[tuple[str, str], Counter[str]](Counter)
    for row in rows:
        for part, figures in row["parts"].items():
            sums[row["name"], part].update(figures)
    lines = (
        [*key, *(f"{100 * one / own['questions']:.1f}" for one in (own["sure_and_right"], wrong))]
        for key, own in sums.items()
        for wrong in [own["answered"] - own["answered_and_right"]]
    )
    return table(["Data", "Part", "Right and sure, %", "Answered wrongly, %"], lines, "---")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system-logs", type=Path)
    parser.add_argument("--changelogs", type=Path)
    parser.add_argument("--log-questions", type=Path)
    parser.add_argument("--as-given", type=Path, nargs="+", default=[])
    parser.add_argument("--encoder")
    add_run_options(parser, Path("data/rules"))
    args = parser.parse_args()

    rows = results([run for seed in range(args.seeds) for run in plan(seed, args)], parser)
    print(report(rows, targets={})[0], _doubts(rows), _precision(rows), sep="\n\n")


if __name__ == "__main__":
    main()
