"""Groups of questions, as `evaluate` and `compare` print them."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from trainer.output import log, print_table, printable

if TYPE_CHECKING:
    from relnet.evaluation.comparison import Change
    from relnet.evaluation.scorecard import Group

_SHOWN_WORDINGS, _SHOWN_VALUES = 15, 100  # For each task.
_LONGEST_NAME = 80


def by_name(groups: "Sequence[Group | Change]") -> dict[str, dict[str, Any]]:
    """Return the `by` field of `--json`."""
    return {row.pop("name"): row for row in map(dataclasses.asdict, groups)}


def print_groups(
    groups: "Mapping[str, Sequence[Group | Change]]", by: Sequence[str], columns: Sequence[str]
) -> None:
    """Print one table of each task's first groups."""
    most = _SHOWN_VALUES if by else _SHOWN_WORDINGS
    heading = f"by {printable(', '.join(by)) or 'wording'}"
    rows = [
        ({"task": task} if len(groups) > 1 else {})
        | {heading: _shortened(group.name)}
        | {name: getattr(group, name) for name in columns}
        for task, own in groups.items()
        for group in own[:most]
    ]
    if rows:
        print()
        print_table(rows)
    if hidden := sum(len(own[most:]) for own in groups.values()):
        log(f"{hidden:,} more groups are not shown; --json has them all")


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "\N{HORIZONTAL ELLIPSIS}"
