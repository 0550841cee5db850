"""Results go to stdout, as a table or as JSON lines. Everything else goes to stderr."""

import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from relnet.errors import LogWarning, ModelRefused, RelnetError
from relnet.intervals import describe_accuracy
from relnet.tasks import task_order

if TYPE_CHECKING:
    from relnet.release.promotion import Verdict

# Control characters other than the tab, and those that override the direction of text.
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_WARNINGS = 10
_SHARES = (
    "accuracy",
    "answered",
    "precision",
    "right",
    "agreement",
)  # The ends of their names.


def printable(line: str) -> str:
    """Escape whatever in users' text a terminal would obey, line ends included."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], line)


def log(message: str) -> None:
    message = "\n".join(map(printable, message.split("\n")))
    # In one write, or the lines of tasks that train side by side could run together.
    print(f"{message}\n", end="", file=sys.stderr, flush=True)


@contextmanager
def warnings_afterwards() -> Iterator[None]:
    """Log what the block warns of once it ends, and so once its progress bar has gone."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LogWarning)
        try:
            yield
        finally:
            for one in caught[:_MAX_WARNINGS]:
                log(f"warning: {one.message}")
            if more := len(caught[_MAX_WARNINGS:]):
                log(f"warning: and {more:,} more")


class Results:
    """The rows that a command gives, and the exit status that its failures add up to."""

    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._rows: list[Mapping[str, Any]] = []
        self._failures: dict[str, int] = {}
        self._awaited: dict[str, Mapping[str, Any] | None] = {}

    @contextmanager
    def in_order(self, tasks: Iterable[str]) -> Iterator[None]:
        """Within the block, a task's row waits for those of the tasks before it."""
        self._awaited = dict.fromkeys(tasks)
        try:
            yield
        finally:
            self._awaited = {task: row for task, row in self._awaited.items() if row}
            self._release()

    def add(self, row: Mapping[str, Any]) -> None:
        self._awaited[row["task"]] = row
        self._release()

    def add_release(self, row: Mapping[str, Any], verdict: "Verdict") -> None:
        self.add(row)
        if verdict.is_refusal:
            self.fail(row["task"], ModelRefused(verdict.why))
        else:
            log(f"{row['task']}: {verdict.why}")

    def fail(self, task: str, error: RelnetError) -> None:
        log(f"{'refused' if isinstance(error, ModelRefused) else 'error'}: {task}: {error}")
        self._failures[task] = error.exit_status
        if not self._awaited.get(task):  # A refused model has a row too.
            self._awaited.pop(task, None)
        self._release()

    def _release(self) -> None:
        while row := next(iter(self._awaited.values()), None):
            del self._awaited[row["task"]]
            self._rows.append(row)
            if self._as_json:  # At once, so that a run that is cut off has still reported it.
                print(json.dumps(row), flush=True)

    def status(self, task: str) -> int:
        return self._failures.get(task, 0)

    @property
    def is_empty(self) -> bool:
        return not self._rows and not self._failures

    @property
    def failed(self) -> list[str]:
        return list(self._failures)

    def finish(self) -> int:
        """Print the table, and return the exit status: the lowest failure outranks the others."""
        if self._rows and not self._as_json:
            print_table([one for row in self._rows for one in _with_tasks(row)])
        if self._failures and self._rows:
            log(f"failed: {', '.join(self._failures)}")
        return min(self._failures.values(), default=0)


def _with_tasks(row: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """In a table, a joint model's row is followed by one for each of its tasks."""
    shown = {name: value for name, value in row.items() if name != "tasks"}
    for split in ("valid", "test"):  # The count and the interval go in the accuracy's own cell.
        if shown.pop(f"{split}_interval", None):
            name, count = f"{split}_accuracy", shown[f"{split}_questions"]
            shown[name] = describe_accuracy(shown[name], count)
        shown.pop(f"{split}_questions", None)
    yield shown
    tasks = row.get("tasks", {})
    for task in sorted(tasks, key=task_order):
        accuracies = {name: tasks[task][name] for name in ("valid_accuracy", "test_accuracy")}
        yield {"task": f"  {task}", **accuracies}


def print_row(row: Mapping[str, Any], as_json: bool) -> None:
    results = Results(as_json=as_json)
    results.add(row)
    results.finish()


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    from rich import box  # rich is slow to import, and `query` needs none of it.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    columns: dict[str, Any] = {}
    for row in rows:
        columns |= {name: value for name, value in row.items() if name not in columns}
    for name, value in columns.items():
        # Versions get copied into commands, so they are never shortened.
        table.add_column(
            Text(name.replace("_accuracy", "")),
            justify="left" if isinstance(value, str) and "_accuracy" not in name else "right",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(_cell(name, row[name]) if name in row else "") for name in columns))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def _cell(name: str, value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name == "interval" and isinstance(value, tuple):
        return "{:.1%} to {:.1%}".format(*value)
    is_share = name.endswith(_SHARES) and not isinstance(value, str)
    return f"{value:.1%}" if is_share else printable(str(value))
