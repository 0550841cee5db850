"""The results of `benchmarks.accuracy` as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from benchmarks.markdown import table

TASKS = [f"qa{number}" for number in range(1, 21)]
LETTER_TASKS = ["qa2", "qa15", "qa16", "qa19"]
EVIDENCE_TOP = {"qa1": 1, "qa4": 1, "qa6": 1, "qa2": 3, "qa15": 3}
_SIZES = ("10k", "1k")
_PASS = 0.95


class Figures:
    def __init__(self, rows: Sequence[Mapping[str, Any]]) -> None:
        self._rows = rows

    def of(self, kind: str, task: str, name: str = "test_accuracy") -> list[float]:
        """One value for each seed."""
        return [row[name] for row in self._rows if (row["kind"], row["task"]) == (kind, task)]

    def means(self, kind: str, name: str = "test_accuracy") -> list[float]:
        """One value for each task."""
        return [fmean(self.of(kind, task, name)) for task in TASKS]


def tables(rows: Sequence[Mapping[str, Any]]) -> str:
    figures = Figures(rows)
    parts = (_summary, _per_task, _letters, _evidence)
    return "\n\n".join(part(figures) for part in parts)


def _summary(figures: Figures) -> str:
    rows = []
    for kind in (*_SIZES, "paper") if figures.of("paper", TASKS[0]) else _SIZES:
        means = figures.means(kind)
        runs = [value for task in TASKS for value in figures.of(kind, task)]
        row = [kind, str(sum(mean >= _PASS for mean in means)), f"{1 - fmean(means):.3%}"]
        row += [f"{min(means):.2%}", f"{min(runs):.1%}"]
        if kind in _SIZES:
            drops = [a - b for a, b in zip(means, figures.means(kind, "renamed"), strict=True)]
            row += [f"{100 * max(drops):.2f}"]
        else:
            row += [""]
        rows.append(row)
    header = ["Runs", "Passed", "Mean error", "Worst task", "Worst run"]
    return table([*header, "Most points lost to renaming"], rows)


def _per_task(figures: Figures) -> str:
    rows = []
    for task in TASKS:
        row = [task.removeprefix("qa")]
        for kind in _SIZES:
            renamed = fmean(figures.of(kind, task, "renamed"))
            row += [_percents(figures.of(kind, task)), _percents([renamed])]
        rows.append([*row, _percents(figures.of("paper", task))])
    header = ["Task", "10k", "10k, renamed", "1k", "1k, renamed", "Paper model, 10k"]
    return table(header, rows)


def _letters(figures: Figures) -> str:
    rows = (
        [task.removeprefix("qa"), *(_percents(figures.of(k, task)[:1]) for k in ("10k", "letters"))]
        for task in LETTER_TASKS
    )
    return table(["Task", "English", "Other letters"], rows)


def _evidence(figures: Figures) -> str:
    rows = (
        [task.removeprefix("qa"), str(top)]
        + [_percents(figures.of(kind, task, "evidence")) for kind in _SIZES]
        for task, top in EVIDENCE_TOP.items()
    )
    return table(["Task", "Within the top", *_SIZES], rows)


def _percents(values: Iterable[float]) -> str:
    return ", ".join(f"{100 * value:.1f}".removesuffix(".0") for value in values)
