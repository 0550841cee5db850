"""`relnet evaluate`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from relnet.data.paths import data_path
from relnet.errors import InputError, RelnetError
from relnet.inference.thresholds import by_threshold
from relnet.release.scored_sets import ScoredSet, find_scored_sets
from relnet.store import DEFAULT_STORE, Store, open_store
from relnet.tasks import task_list
from trainer.commands.options import (
    ColumnsOption,
    DataOption,
    JsonOption,
    StoreOption,
    TasksOption,
    VersionOption,
)
from trainer.output import Results, log, print_table


def evaluate(
    data: DataOption,
    task: TasksOption = "all",
    columns: ColumnsOption = None,
    store: StoreOption = DEFAULT_STORE,
    version: VersionOption = None,
    report: Annotated[
        Path | None,
        typer.Option(envvar="RELNET_REPORT", help="Also write a report to this HTML file."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score stored models on the test split, or on the files that are named."""
    from relnet.inference.predictor import Predictor
    from relnet.runtime.process import tune_process
    from trainer.report.assessment import assess

    tasks, source, results = task_list(task), open_store(store), Results(as_json=as_json)
    if report is not None:
        _check_report_path(report)
    found = find_scored_sets(list(map(data_path, data)), tasks, source, version)
    if tasks is None:
        found = _with_models(found, source)
    if version is not None and len({scored.model for scored in found}) > 1:
        raise InputError("a version belongs to one task; name that task with --task")
    tune_process()
    assessments, by_score = [], []
    for scored in found:
        try:
            predictor = Predictor(source.load(scored.model, version))
            examples = scored.read(predictor.parser(labelled=True, columns=columns))
        except RelnetError as error:
            results.fail(scored.label, error)
            continue
        if report is None:
            given = predictor.predict([example.query for example in examples])
            correct = list(map(predictor.metric.is_correct, (one.items for one in given), examples))
            thresholds = by_threshold([one.score for one in given], correct, predictor.min_score)
        else:
            assessments.append(assess(scored.label, predictor, examples, scored.files.name("test")))
            thresholds = assessments[-1].thresholds
        row: dict[str, object] = {**scored.names, "version": predictor.version}
        row |= {"accuracy": thresholds[0].precision, "questions": len(examples)}
        listed = [dataclasses.asdict(one) for one in thresholds]
        results.add(row | {"thresholds": listed} if as_json else row)
        by_score += [{"task": scored.label, **one} for one in listed]
    if report is not None and assessments:
        from trainer.report.page import render_page  # matplotlib takes a second to import.

        page = render_page(assessments, results.failed)
        report.write_text(page, encoding="utf-8", errors="replace")
        log(f"wrote {report}")
    status = results.finish()
    if by_score and not as_json:
        print()
        print_table(by_score)
    raise typer.Exit(status)


def _check_report_path(report: Path) -> None:
    is_page = report.suffix.lower() in (".html", ".htm")
    if report.is_dir() or (report.is_file() and not is_page):  # A slip must not overwrite data.
        raise InputError(f"--report would overwrite {report}; name a file such as report.html")
    report.parent.mkdir(parents=True, exist_ok=True)


def _with_models(found: list[ScoredSet], store: Store) -> list[ScoredSet]:
    stored = store.tasks()
    missing = [scored.model for scored in found if scored.model not in stored]
    if len(missing) == len(found):
        raise InputError(
            f"the store {store.location} has no model for {', '.join(missing)}; "
            "check --store and --task, or run `relnet train`"
        )
    if missing:
        log(f"skipped, with no model in the store: {', '.join(missing)}")
    return [scored for scored in found if scored.model in stored]
