"""Ask trained models what they were not taught, and mere rewordings, and print a table.

    python -m benchmarks.near_misses --runs FOLDER ... --system-logs FOLDER --log-questions FOLDER

Each of `--runs` is the `--out` of `rules`, `text` or `encoder`. A question that is no rewording is
answered rightly only if its record has that answer.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import relnet
from benchmarks import made_up_logs
from benchmarks.log_questions import is_right
from benchmarks.markdown import table
from benchmarks.text import DATA
from relnet.doubts import SURE

Record = dict[str, Any]

_COLUMNS = ("Questions", "Declined", "Right", "Wrong", "Wrong and sure")


def asked_of(system: str, args: argparse.Namespace) -> Iterator[tuple[str, str, Record]]:
    """Yield the name of each question's set, its story, and its record."""
    for record in _read(DATA / "extra/near-misses.jsonl.gz"):
        if record["system"] == system:
            name = "rewordings" if "of" in record else "near misses"
            yield f"{name}, {record['split']}", _story(system, record, args.system_logs), record
    if (path := args.system_logs / system / "near-misses.jsonl").exists():
        story = path.with_name("test.log").read_text()
        yield from ((f"{system}: near misses", story, one) for one in _read(path))
        path = args.log_questions / system / "questions.jsonl"
        story = path.with_name("system.log").read_text()
        yield from ((f"{system}: freely worded", story, one) for one in _read(path))


def marks(model: relnet.Predictor, story: str, record: Record) -> list[str]:
    given = model.ask(story, record["question"])
    if given.is_declined:
        return ["Declined"]
    if "of" in record:
        is_same = given.items == model.ask(story, record["of"]).items
    else:
        is_same = "answer" in record and is_right(record, [[item] for item in given.items])
    return ["Right"] if is_same else ["Wrong", *["Wrong and sure"] * (given.score >= SURE)]


def _story(system: str, record: Record, system_logs: Path) -> str:
    if system in made_up_logs.SYSTEMS:
        return str(made_up_logs.records(system, 1, 0)[0]["context"])
    if (system_logs / system).is_dir():
        return (system_logs / system / "test.log").read_text()
    records, words = _read(DATA / "logs" / system / "train.jsonl.gz"), _ids(record["question"])
    story = next((x for x in records if words & _ids(x["question"])), records[0])["context"]
    return story if isinstance(story, str) else "\n".join(story)


def _ids(question: str) -> set[str]:
    return {word.strip("?,.").removesuffix("'s") for word in question.split() if "-" in word}


def _read(path: Path) -> list[Record]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return list(map(json.loads, data.splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, nargs="+", required=True)
    parser.add_argument("--system-logs", type=Path, required=True)
    parser.add_argument("--log-questions", type=Path, required=True)
    args = parser.parse_args()

    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    for path in sorted(one for folder in args.runs for one in folder.glob("seed*/*.json")):
        if asked := list(asked_of(path.stem.removesuffix("-encoder"), args)):
            model = relnet.load(path.parent, path.stem)
            for name, story, record in asked:
                own = counts[name, "yes" if model.answerer.encoder else "no"]
                own.update(["Questions", *marks(model, story, record)])
    rows = ([*key, *(str(own[name]) for name in _COLUMNS)] for key, own in sorted(counts.items()))
    print(table(["Set", "Encoder", *_COLUMNS], rows, "---"))


if __name__ == "__main__":
    main()
