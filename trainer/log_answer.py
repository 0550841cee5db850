"""What `ask` found, for a person to read. Only the answer goes to stdout."""

import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from relnet.doubts import MEANINGS, Doubt
from relnet.llm.asking import LogAnswer
from relnet.llm.tokens import estimate_tokens
from trainer.output import log, printable
from trainer.rows import can_draw, print_rows

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?|\d\d:\d\d[\d:.]*")
_BAR_WIDTH, _ENTRY_WIDTH = 30, 200


def print_request(request: dict[str, Any]) -> None:
    for message in request["messages"]:
        print(f"[{message['role']}]", *map(printable, message["content"].split("\n")), "", sep="\n")
    others = json.dumps({name: one for name, one in request.items() if name != "messages"})
    tokens = estimate_tokens(request["messages"])
    log(f"nothing was sent; that is at most about {tokens:,} tokens, with {others}")


def print_answer(given: LogAnswer) -> None:
    if given.reason is not None:
        print("abstained", flush=True)
        log(f"{given.written_by_model} says that the log cannot answer: {printable(given.reason)}")
        return
    if given.abstained:
        print("abstained; its best guess:")
    if given.table:
        names, rows = given.table["columns"], given.table["rows"]
        if bars := _bars(rows):
            names, rows = [*names, ""], [[*row, bar] for row, bar in zip(rows, bars, strict=True)]
        print_rows(names, iter(rows))
    else:
        print(*map(printable, given.items or ["none"]), sep="\n")
    sys.stdout.flush()
    if given.sql:
        log(f"\n{given.sql}")
    for name, value in given.values.items():
        log(f"  ${name} = {printable(value)}")
    if given.matches is not None or given.entries:
        taken = "It rests on" if given.matches is None else f"Entries taken: {given.matches:,}"
        is_all = given.matches in (None, len(given.entries))
        log(f"\n{taken}{', such as' * (not is_all)}{':' if given.entries else '.'}")
    for text, part, line in given.entries:
        first = text.partition("\n")[0]
        log(
            printable(
                f"  {part}:{line}: {first[:_ENTRY_WIDTH]}{' ...' * (text != first[:_ENTRY_WIDTH])}"
            )
        )
    log(f"\n{printable(given.rule)}" if given.rule else "")
    if given.score is not None:
        log(f"score: {given.score:.2f}")
    for doubt in given.doubts:
        log(f"doubt: {doubt}: {MEANINGS[Doubt(doubt)]}")


def _bars(rows: Sequence[Sequence[Any]]) -> list[str]:
    """A timeline has times in its first column and amounts in its last. Any amount gets a bar."""
    amounts = [row[-1] or 0 for row in rows]
    is_timed = all(_MOMENT.fullmatch(str(row[0])) for row in rows if row[0] is not None)
    if not (is_timed and all(type(one) in (int, float) and one >= 0 for one in amounts)):
        return []
    block, most = "\N{FULL BLOCK}" if can_draw() else "#", max(amounts, default=0) or 1
    return [block * max(round(_BAR_WIDTH * one / most), one > 0) for one in amounts]
