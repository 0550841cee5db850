"""Print docs/reference.md, from the code that it describes. `make reference` saves that."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer.main
import yaml

from relnet.config import MAX_ARCHIVE_BYTES
from relnet.doubts import MEANINGS
from relnet.files import compression, text
from relnet.logs.arrays import MAX_ARRAY_BYTES
from relnet.logs.shapes import MAX_SHAPES
from relnet.text import query
from serving import limits
from serving.errors import RequestError
from serving.supervisor.watches import MAX_KEYS, MAX_WATCHES
from trainer.cli import make_app
from trainer.ui.server import MAX_BODY_MIB

ROOT = Path(__file__).parents[1]
_MIB = 2**20
_METRIC_TYPES = {
    "Counter": "counter",
    "CounterMetricFamily": "counter",
    "GaugeMetricFamily": "gauge",
    "Histogram": "histogram",
}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(str(c).replace('|', '/') for c in row)} |" for row in lines)


def _option(one: Any) -> list[str]:
    name = one.opts[0] if one.param_type_name == "option" else one.name.upper()
    is_unset = one.default is None or one.default is False
    default = "required" if one.required else "" if is_unset else f"`{one.default}`"
    return [f"`{name}`", f"`{one.envvar}`" if one.envvar else "", default, one.help]


def _commands(group: Any, prefix: str = "") -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name} ")
            continue
        yield from (f"### {prefix}{name}", command.help)
        yield _table(["Option", "Variable", "Default", "Meaning"], map(_option, command.params))


def _limits() -> list[tuple[str, str]]:
    expansion = f"{compression.MAX_RATIO} times, past {compression.FREE_BYTES // _MIB} MiB"
    return [
        ("Sentences in a story", f"{query.MAX_SENTENCES:,}"),
        ("Words in a question, or in an item of an answer", f"{query.MAX_WORDS:,}"),
        ("Items in an answer", f"{query.MAX_ITEMS:,}"),
        ("A line of a log or of a story's file", f"{text.MAX_LINE_BYTES // _MIB} MiB"),
        ("A log that is one JSON array", f"{MAX_ARRAY_BYTES // _MIB} MiB"),
        ("Shapes of message in a log, past which a pattern is `<*>`", f"{MAX_SHAPES:,}"),
        ("Expansion of a compressed file, except in `patterns` and `query`", expansion),
        ("An archive, packed or not", f"{MAX_ARCHIVE_BYTES // _MIB} MiB"),
        ("A story on the page", f"{MAX_BODY_MIB} MiB"),
        ("HTTP: a request's body", "`--max-body-kib`"),
        ("HTTP: words in the sentences that the model reads", f"{limits.MAX_WORDS_READ:,}"),
        ("HTTP: questions in a request", f"{limits.MAX_QUESTIONS:,}"),
        ("HTTP: estimated work of a request with several questions", f"{limits.MAX_SECONDS} s"),
        ("Watched questions; the series of each", f"{MAX_WATCHES}; {MAX_KEYS}"),
        ("HTTP: a reply", f"{limits.MAX_REPLY_BYTES // _MIB} MiB"),
    ]


def _metrics() -> Iterator[tuple[str, str, str]]:
    """From the source, since the supervisor makes its metrics only when it is scraped."""
    for path in (ROOT / "serving").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if not (
                isinstance(node, ast.Call) and node.args and ast.unparse(node.func) in _METRIC_TYPES
            ):
                continue
            kind = _METRIC_TYPES[ast.unparse(node.func)]
            name, meaning = map(ast.literal_eval, node.args[:2])
            given = (*node.args[2:], *(keyword.value for keyword in node.keywords))
            labels = [",".join(ast.literal_eval(one)) for one in given if isinstance(one, ast.List)]
            suffix = "_total" * (kind == "counter") + "".join(f"{{{one}}}" for one in labels)
            yield f"`{name}{suffix}`", kind, meaning


def _alerts() -> Iterator[tuple[str, str, str]]:
    rules = yaml.safe_load((ROOT / "infra/components/monitoring/alerts.yaml").read_text())
    for rule in (rule for group in rules["groups"] for rule in group["rules"] if "alert" in rule):
        summary = re.sub(r"{{ \$(?:labels\.)?(\w+) }}", r"`\1`", rule["annotations"]["summary"])
        yield f"`{rule['alert']}`", rule["labels"]["severity"], summary


def reference() -> str:
    errors = (
        (one.status, f"`{one.__name__}`", one.__doc__) for one in RequestError.__subclasses__()
    )
    parts = [
        "# Reference",
        "`make reference` makes this page from the code.",
        "## Commands",
        *_commands(typer.main.get_command(make_app())),
        "## Size limits",
        _table(["What", "Limit"], _limits()),
        "## Doubts",
        _table(
            ["In `doubts`", "The score is low because"],
            ((f"`{d}`", why) for d, why in MEANINGS.items()),
        ),
        "## HTTP errors",
        _table(["Status", "`type`", "Cause"], errors),
        "## Server metrics",
        _table(["Metric", "Type", "Meaning"], sorted(_metrics())),
        "## Alerts",
        _table(["Alert", "Severity", "Fires when"], _alerts()),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
