"""`relnet rules`."""

import json
from dataclasses import asdict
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
    as_json: JsonOption = False,
) -> None:
    """Print each of a model's rules in plain words, with the labels that it fits."""
    predictor = relnet.load(store, task, version)
    if not (learnt := predictor.rules):
        log(f"{task} {predictor.version} has no rules, so its network answers every question")
    for rule in learnt:
        print(json.dumps(asdict(rule)) if as_json else "\n".join(map(printable, _lines(rule))))


def _lines(rule: "LearntRule") -> list[str]:
    return [
        *rule.wordings,
        f"  {rule.text}",
        f"  It {rule.record}:",
        *(f"    {one.question} {one.label}" for one in rule.agreeing),
        *(
            f"  ! {one.question} {one.label} ({one.where}; the rule gives {one.given or 'nothing'})"
            for one in rule.disagreeing
        ),
        *(f"  Nearly as good: {rival}" for rival in rule.rivals[:_RIVALS_SHOWN]),
        "",
    ]
