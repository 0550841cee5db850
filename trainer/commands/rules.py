"""`relnet rules`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import relnet
from relnet.registry.store import DEFAULT_STORE
from trainer.commands.options import JsonOption, StoreOption, VersionOption
from trainer.output import log, printable

if TYPE_CHECKING:
    from relnet.answerer import LearntRule

_RIVALS_SHOWN = 2


def rules(
    task: Annotated[str, typer.Option(envvar="RELNET_TASK", help="The task whose rules to show.")],
    store: StoreOption = DEFAULT_STORE,
    version: VersionOption = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write them to a new file, to edit for train --rules."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print each of a model's rules in plain words and as SQL, with the labels that it fits."""
    predictor = relnet.load(store, task, version)
    if export:
        predictor.export_rules(export)
        log(f"wrote {export}; edit it, and give it to `relnet train --task {task} --rules`")
        return
    if not (learnt := predictor.rules):
        log(f"{task} {predictor.version} has no rules, so its network answers every question")
    for rule in learnt:
        print(json.dumps(asdict(rule)) if as_json else "\n".join(map(printable, _lines(rule))))


def _lines(rule: "LearntRule") -> list[str]:
    return [
        *rule.wordings,
        f"  {rule.text}",
        f"  {' '.join(rule.sql.split())}",
        f"  It {rule.record}{':' if rule.labels else '.'}",
        *(f"    {one.question} {one.label}" for one in rule.agreeing),
        *(
            f"  ! {one.question} {one.label} ({one.where}; the rule gives {one.given or 'nothing'})"
            for one in rule.disagreeing
        ),
        *(f"  Nearly as good: {rival}" for rival in rule.rivals[:_RIVALS_SHOWN]),
        "",
    ]
