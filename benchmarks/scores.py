"""Whether a high score can be trusted, on wording and questions that training never had.

    python -m benchmarks.scores

It scores the models that `make text` left in data/text, or others with --models, and
 exits 1 if a target is missed.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import relnet
from benchmarks.markdown import Target, conclude, table
from benchmarks.text import DATA
from relnet.data.sources import read_source
from relnet.runtime.process import tune_process

_SURE, _UNSURE = 0.9, 0.5

Outcomes = list[tuple[float, bool]]  # Each question's score, and whether its answer is right.


def outcomes(model: relnet.Predictor) -> dict[str, Outcomes]:
    """Return those of each slice of the test split, and of all together."""
    path = DATA / "logs" / model.task / "test.jsonl.gz"
    examples = read_source(path, path.name, model.parser(labelled=True))
    slices = defaultdict(list)
    for example, given in zip(examples, model.predict_examples(examples), strict=True):
        for name in ("all", example.fields["slice"]):
            slices[name].append((given.score, model.metric.is_correct(given.items, example)))
    return dict(sorted(slices.items()))


def shares(runs: list[Outcomes]) -> tuple[float, float, float | None]:
    """Return the percent right, the percent sure, and the percent of those that are right."""
    together = [outcome for run in runs for outcome in run]
    sure = [right for score, right in together if score >= _SURE]
    accuracy = 100 * fmean(right for _, right in together)
    return accuracy, 100 * len(sure) / len(together), 100 * fmean(sure) if sure else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, default=Path("data/text"))
    if not (stores := sorted(parser.parse_args().models.glob("seed*"))):
        parser.error("there are no models; run `make text` first")
    tune_process()

    rows, targets = [], []
    for task in ("incidents", "custody"):
        runs = [outcomes(relnet.load(store, task)) for store in stores]
        for name in runs[0]:
            _, sure, precision = figures = shares([run[name] for run in runs])
            rows.append([task, name, *("" if x is None else f"{x:.1f}" for x in figures)])
            if name == "all":
                targets.append(Target(f"{task}: sure answers that are right", precision or 0, 97))
            elif name in ("familiar", "new_names"):
                targets.append(Target(f"{task}, {name}: answers that are sure", sure, 90))
    header = ["Data", "Slice", "Right", f"Scoring {_SURE} or more", "Of those, right"]
    print(table(header, rows, "---"), end="\n\n")

    path = DATA / "extra/incidents-unanswerable.jsonl.gz"
    given = [one for store in stores for one in relnet.load(store, "incidents").ask_many(path)]
    declined = 100 * fmean(one.score < _UNSURE or not one.items for one in given)
    conclude([*targets, Target(f"Unanswerable: under {_UNSURE}, or no answer", declined, 90)])


if __name__ == "__main__":
    main()
