"""`relnet compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from relnet.errors import InputError, RelnetError
from relnet.files.paths import data_path
from relnet.registry.store import DEFAULT_STORE, Store, open_store
from relnet.release.scored_sets import find_scored_sets
from relnet.tasks import task_name
from trainer.commands.options import ByOption, ColumnsOption, DataOption, JsonOption, StoreOption
from trainer.groups import by_name, print_groups
from trainer.output import Results, log

if TYPE_CHECKING:
    from relnet.evaluation.comparison import Comparison


def compare(
    data: DataOption,
    task: Annotated[str, typer.Option(envvar="RELNET_TASK", help="One task.")],
    version: Annotated[
        list[str] | None,
        typer.Option(
            help="Give two: before, then after. One alone is compared with the current version, "
            "and with none, the two newest are."
        ),
    ] = None,
    by: ByOption = None,
    columns: ColumnsOption = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Show what one version fixed and broke against another, and if that is more than chance."""
    from relnet.answering.predictor import Predictor
    from relnet.evaluation.comparison import compare_models
    from relnet.networks.torch_settings import tune_process

    task, source, fields = task_name(task), open_store(store), by or []
    versions = _choose_versions(source, task, version or [])
    found = find_scored_sets(list(map(data_path, data)), [task], source, versions[1])
    tune_process()
    before, after = (Predictor(source.load(task, one)) for one in versions)
    results = Results(as_json=as_json)
    if not as_json:
        print(f"before: {before.version}\nafter:  {after.version}")
    for scored in found:  # A joint model has one for each of its tasks.
        try:
            examples = scored.read(after.parser(labelled=True, columns=columns))
            comparison = compare_models(before, after, examples)
            groups = comparison.groups(*fields)
        except RelnetError as error:
            results.fail(scored.label, error)
            continue
        if as_json:
            row = {**scored.names, "before_version": before.version, "after_version": after.version}
            (overall,) = by_name([comparison.overall]).values()
            results.add(row | overall | {"by": by_name(groups)})
            continue
        print(f"\n{scored.label}: {_summary(comparison)}")
        changed = [group for group in groups if fields or group.fixed or group.broken]
        shown = ("before_accuracy", "after_accuracy", "fixed", "broken", "questions", "significant")
        print_groups({scored.label: changed}, fields, shown)
    raise typer.Exit(results.finish())


def _choose_versions(store: Store, task: str, given: list[str]) -> list[str]:
    """Return the versions before and after. Unless both are given, the older is first."""
    if len(given) > 2:
        raise InputError(f"--version is given {len(given)} times; compare takes two")
    versions = [store.current(task).version if one == "current" else one for one in given]
    if len(versions) == 2:
        return versions
    if versions:
        versions = sorted({*versions, store.current(task).version})
    else:
        records = store.records([task], lambda error: log(f"warning: {error}"))
        versions = [record.version for record in records][-2:]
    if len(versions) < 2:
        raise InputError(
            f"compare needs two versions of {task} in {store.location}; `relnet list` shows them"
        )
    return versions


def _summary(comparison: "Comparison") -> str:
    one = comparison.overall
    chance = "p < 0.001" if one.p_value < 0.001 else f"p = {one.p_value:.2g}"
    if not one.fixed + one.broken:
        verdict = "The same questions are right."
    elif one.significant:
        direction = "better" if one.fixed > one.broken else "worse"
        verdict = f"That is {direction}, by more than chance ({chance})."
    else:
        verdict = f"The difference could be chance ({chance})."
    return (
        f"from {one.before_accuracy:.1%} to {one.after_accuracy:.1%} of {one.questions:,} "
        f"questions: {one.fixed:,} fixed, {one.broken:,} broken.\n{verdict}"
    )
