"""Whether a high score can be trusted, from the runs that other benchmarks have saved.

    python -m benchmarks.scores [--runs data/text data/encoder ...]

For each part of each test set, it prints the share of answers that are sure and their precision,
and the area under the risk-coverage curve beside that of the network's raw probability. For runs
with `--target-precision`, it adds what the stored threshold gives. Models of the made-up logs are
also asked polite questions, and ones that they cannot answer.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import relnet
from benchmarks.markdown import table
from benchmarks.text import DATA
from relnet.answering.scores.drift import LOW_SCORE
from relnet.data.sources import read_source
from relnet.doubts import SURE
from relnet.networks.torch_settings import tune_process

_POLITE = ("Please, {}?", "{}, please?", "Can you tell me {}?")
_HEADER = ["Data", "Part", "Right", "Sure", "Of those, right", "Of the right, sure", "AURC"]
_HEADER += ["Raw AURC", "Over its threshold", "Of those, right"]


def cells(runs: Sequence[dict[str, Any]]) -> list[str]:
    """Shares are of the answers of all seeds together."""

    def share(part: str, whole: str) -> str:
        count = sum(run[whole] for run in runs)
        return f"{100 * sum(run[part] for run in runs) / count:.1f}" if count else ""

    return [
        *(share(*pair) for pair in [("right", "questions"), ("sure", "questions")]),
        *(share("sure_and_right", whole) for whole in ("sure", "right")),
        *(f"{100 * fmean(run[name] for run in runs):.1f}" for name in ("aurc", "raw_aurc")),
        share("answered", "questions"),
        share("answered_and_right", "answered"),
    ]


def still_sure_when_polite(model: relnet.Predictor) -> Iterator[bool]:
    path = DATA / "logs" / model.task / "test.jsonl.gz"
    examples = read_source(path, path.name, model.parser(labelled=True))
    queries = [one.query for one in examples if one.fields["slice"] == "familiar"]
    for at, (query, plain) in enumerate(zip(queries, model.predict(queries), strict=True)):
        if plain.score >= SURE:
            text = query.question.text.rstrip("?")
            polite = _POLITE[at % len(_POLITE)].format(text[0].lower() + text[1:])
            (given,) = model.predict([replace(query, question=query.tokeniser.tokenise(polite))])
            yield given.score >= SURE and given.items == plain.items


def declined_when_unanswerable(model: relnet.Predictor) -> Iterator[bool]:
    """No stored threshold is lower than this one."""
    path = DATA / "extra/incidents-unanswerable.jsonl.gz"
    return (one.abstained for one in model.ask_many(path, min_score=LOW_SCORE))


def report(folder: Path) -> Iterator[str]:
    parts = defaultdict[tuple[str, str], list[dict[str, Any]]](list)
    for path in sorted(folder.glob("seed*/*.json")):
        row = json.loads(path.read_text())
        for part, figures in row["parts"].items():
            parts[row["name"], part] += [figures] * ("aurc" in figures)
    yield table(_HEADER, ([*names, *cells(runs)] for names, runs in parts.items() if runs), "---")
    for task, name, ask in [
        ("incidents", "Still sure when asked politely", still_sure_when_polite),
        ("custody", "Still sure when asked politely", still_sure_when_polite),
        ("incidents", "Declined where it cannot answer", declined_when_unanswerable),
    ]:
        stores = [path.parent for path in sorted(folder.glob(f"seed*/{task}.json"))]
        if found := [one for store in stores for one in ask(relnet.load(store, task))]:
            yield f"{name}, {task}: {fmean(found):.1%} of {len(found):,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, nargs="+", default=[Path("data/text")])
    tune_process()
    for folder in parser.parse_args().runs:
        if not any(folder.glob("seed*")):
            parser.error(f"{folder} has no runs; make some, as `make text` does")
        print(f"## {folder}", *report(folder), sep="\n\n", end="\n\n")


if __name__ == "__main__":
    main()
