"""One clean log, written again as other tools would write it."""

import html
import json
import random
import re
from collections.abc import Callable, Sequence
from datetime import datetime

Event = tuple[datetime, str]
_LINE = re.compile(r"\[(.{16})\] (.*)")
_ID = re.compile(r"INC-\d+")
_TRACES = (
    "java.lang.IllegalStateException: pool is closed\n"
    + "".join(f"\tat org.example.Worker.run(Worker.java:{line})\n" for line in range(10, 40))
    + "Caused by: java.io.IOException: Broken pipe\n\t... 12 more",
    "Traceback (most recent call last):\n"
    '  File "/srv/app/worker.py", line 12, in run\n    pool.take()\n'
    "RuntimeError: the pool is closed.",
)


def events(log: str) -> list[Event]:
    found = (_LINE.fullmatch(line) for line in log.splitlines())
    return [(datetime.fromisoformat(one[1]), one[2]) for one in found if one]


def clean(log: Sequence[Event]) -> list[str]:
    return [f"[{when:%Y-%m-%d %H:%M}] {text}" for when, text in log]


def _coloured(log: Sequence[Event]) -> str:
    lines = (f"\x1b[2m{line[:18]}\x1b[0m{line[18:]}" for line in clean(log))
    return "\n".join(_ID.sub("\x1b[1;36m\\g<0>\x1b[0m", line) for line in lines)


def _json(log: Sequence[Event]) -> str:
    return "\n".join(
        json.dumps({"ts": f"{when:%F %R}", "level": "info", "msg": text, "host": "web-1"})
        for when, text in log
    )


def _html(log: Sequence[Event]) -> str:
    items = (_ID.sub('<a href="/t/\\g<0>">\\g<0></a>', html.escape(one)) for one in clean(log))
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


def _markdown(log: Sequence[Event]) -> str:
    return "\n".join("- " + _ID.sub("**[\\g<0>](/t/\\g<0>)**", line) for line in clean(log))


def _with_traces(log: Sequence[Event]) -> str:
    rng = random.Random(len(log))
    lines = [f"{one}\n{rng.choice(_TRACES)}" if rng.random() < 0.3 else one for one in clean(log)]
    return "\n".join(lines) + "."


def _with_long_line(log: Sequence[Event]) -> str:
    body = json.dumps({f"key{number}": number for number in range(300)})
    return "\n".join(clean([*log, (log[-1][0], f"request body {body}")]))


def _syslog(log: Sequence[Event]) -> str:
    return "\n".join(f"{when:%b %e %T} gate ticketd[41]: {text}" for when, text in log)


FORMS: dict[str, Callable[[Sequence[Event]], str]] = {
    "clean": lambda log: "\n".join(clean(log)),
    "colour codes": _coloured,
    "JSON lines": _json,
    "HTML": _html,
    "Markdown": _markdown,
    "stack traces": _with_traces,
    "a long line": _with_long_line,
    "newest first": lambda log: "\n".join(clean(log[::-1])),
    "syslog": _syslog,
}
