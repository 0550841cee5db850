"""`relnet evaluate`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relnet.data.writing import all_have, write_records
from relnet.errors import InputError, RelnetError
from relnet.files.paths import data_path
from relnet.files.whole_files import replacing
from relnet.registry.store import DEFAULT_STORE, Store, open_store
from relnet.release.scored_sets import ScoredSet, find_scored_sets
from relnet.tasks import task_list
from trainer.commands.options import (
    ByOption,
    ColumnsOption,
    DataOption,
    JsonOption,
    StoreOption,
    TasksOption,
    VersionOption,
)
from trainer.groups import by_name, print_groups
from trainer.output import Results, log, print_table

if TYPE_CHECKING:
    from relnet.evaluation.scorecard import Scorecard

_MARK = "mistake_of"  # A field of each record, by which a file of mistakes is known.


def evaluate(
    data: DataOption,
    task: TasksOption = "all",
    columns: ColumnsOption = None,
    store: StoreOption = DEFAULT_STORE,
    version: VersionOption = None,
    by: ByOption = None,
    mistakes: Annotated[
        Path | None,
        typer.Option(help="Write each wrong record, with its reply, to this .jsonl or .csv file."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(envvar="RELNET_REPORT", help="Also write a report to this HTML file."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score stored models on the test split, or on the files that are named."""
    from relnet.answering.predictor import Predictor
    from relnet.evaluation.doubtful_data import misread_lists, model_labels
    from relnet.evaluation.scorecard import score
    from relnet.networks.torch_settings import tune_process
    from trainer.report.assessment import assess

    tasks, source, results = task_list(task), open_store(store), Results(as_json=as_json)
    if report is not None:
        _check_report_path(report)
    found = find_scored_sets(list(map(data_path, data)), tasks, source, version)
    if tasks is None:
        found = _with_models(found, source)
    if version is not None and len({scored.model for scored in found}) > 1:
        raise InputError("a version belongs to one task; name that task with --task")
    if mistakes is not None:
        _check_mistakes_path(mistakes, found)
    fields = by or []
    tune_process()
    assessments = []
    scorecards: dict[str, Scorecard] = {}
    for scored in found:
        try:
            predictor = Predictor(source.load(scored.model, version))
            examples = scored.read(predictor.parser(labelled=True, columns=columns))
            scorecard = score(predictor, examples)
            groups = scorecard.groups(*fields)
        except RelnetError as error:
            results.fail(scored.label, error)
            continue
        scorecards[scored.label] = scorecard
        for warning in (*misread_lists(examples), *model_labels(examples, "the data")):
            log(f"warning: {scored.label}: {warning}")
        if report is not None:
            file = scored.files.name("test")
            assessments.append(assess(scored.label, predictor, scorecard, file, fields))
        row: dict[str, object] = {**scored.names, "version": predictor.version}
        row |= {"accuracy": scorecard.accuracy, "questions": scorecard.questions}
        row["interval"] = scorecard.interval
        if as_json or scorecard.declined:
            row["declined"] = len(scorecard.declined)
        if scorecard.rows_right is not None:
            row["rows_right"] = scorecard.rows_right
        if as_json and scorecard.fields:
            row["fields"] = by_name(scorecard.fields)
        if as_json:
            row["thresholds"] = list(map(dataclasses.asdict, scorecard.thresholds))
            row["by"] = by_name(groups)
        results.add(row)
    if report is not None and assessments:
        from trainer.report.page import render_page  # matplotlib takes a second to import.

        page = render_page(assessments, results.failed)
        with replacing(report) as written:
            written.write(page.encode(errors="replace"))
        log(f"wrote {report}")
    if mistakes is not None and scorecards:
        wrong = [(task, one) for task, card in scorecards.items() for one in card.mistakes]
        records = (outcome.record() | {_MARK: task} for task, outcome in wrong)
        write_records(mistakes, [outcome.example for _, outcome in wrong], records, [_MARK])
        declined = sum(outcome.prediction.is_declined for _, outcome in wrong)
        also = f" and {declined:,} declined questions" * bool(declined)
        log(f"wrote {len(wrong) - declined:,} mistakes{also} to {mistakes}")
    status = results.finish()
    if scorecards and not as_json:
        _show_details(scorecards, fields)
    raise typer.Exit(status)


def _show_details(scorecards: "dict[str, Scorecard]", fields: list[str]) -> None:
    # Of the wordings, only those that are not all right. A field's values were asked for.
    groups = {
        task: [group for group in scorecard.groups(*fields) if fields or group.accuracy < 1]
        for task, scorecard in scorecards.items()
    }
    has_declined = any(scorecard.declined for scorecard in scorecards.values())
    shown = ("accuracy", "mistakes", *["declined"] * has_declined, "questions")
    tables = {task: card.fields for task, card in scorecards.items() if card.fields and not fields}
    print_groups(tables, ["field"], shown)
    print_groups({task: own for task, own in groups.items() if task not in tables}, fields, shown)
    print()
    print_table(
        [
            {"task": task, **dataclasses.asdict(one)}
            for task, scorecard in scorecards.items()
            for one in scorecard.thresholds
        ]
    )


def _check_mistakes_path(path: Path, found: list[ScoredSet]) -> None:
    """An earlier file of mistakes may be replaced, but no other, and not while it is the data."""
    inputs = {str(one.resolve()) for scored in found for one in scored.files.paths["test"]}
    is_other_file = path.is_file() and not all_have(path, _MARK)
    if path.is_dir() or str(path.resolve()) in inputs or is_other_file:
        raise InputError(f"--mistakes would overwrite {path}; name a new file")
    path.parent.mkdir(parents=True, exist_ok=True)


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
