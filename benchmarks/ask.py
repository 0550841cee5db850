"""How many freely worded questions `relnet ask` gets right, with some language model.

    python -m benchmarks.ask FOLDER --llm-url URL --llm-model NAME [--only openssh ...]
    python -m benchmarks.ask FOLDER [--replies FILE] [--pending FOLDER]

FOLDER is as for `log_questions`, and the made-up log `crowded` is added. With no `--llm-url`, a
loopback endpoint replays the recorded replies. A prompt that has none is written to `--pending`.
"""

import argparse
import gzip
import json
import tempfile
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import relnet
from benchmarks import crowded_log
from benchmarks.log_questions import is_right
from benchmarks.markdown import table
from relnet.llm.tokens import Messages, estimate_tokens

REPLIES = Path(__file__).with_name("data") / "ask-replies.json.gz"
_COLUMNS = ("right", "wrong", "declined", "no rule", "rightly declined", "unanswerable", "requests")


@dataclass
class Replay:
    replies: dict[str, list[str]]  # By a log's name and a question's line: one for each try.
    asked: str = ""
    prompts: list[Messages] = field(default_factory=list)  # Of that question.
    url: str = ""

    @property
    def is_lacking(self) -> bool:
        return len(self.prompts) > len(self.replies.get(self.asked, ()))


@contextmanager
def replaying(replies: dict[str, list[str]]) -> Iterator[Replay]:
    replay = Replay(replies)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            replay.prompts.append(request["messages"])
            self.send_response(404 if replay.is_lacking else 200)
            self.end_headers()
            if not replay.is_lacking:
                text = replies[replay.asked][len(replay.prompts) - 1]
                self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        replay.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield replay
        finally:
            server.shutdown()


def outcome(log: Path, record: dict[str, Any], options: dict[str, Any]) -> tuple[str, object]:
    """Return what became of a question, and the answer or the error."""
    try:
        given = relnet.ask(log, record["question"], **options)
    except relnet.RelnetError as error:
        return "no rule", str(error)
    if given.abstained:
        return "rightly declined" if record.get("unanswerable") else "declined", given.reason
    rows = given.table["rows"] if given.table else [[one] for one in given.items]
    if "lines" in record and not given.table:
        rows = [[int(one) if one.isdigit() else one] for one in given.items]
    is_good = not record.get("unanswerable") and is_right(record, rows)
    return "right" if is_good else "wrong", [rows[:10], given.sql, given.values]


def measure(
    folder: Path, options: dict[str, Any], replay: Replay | None, pending: Path | None
) -> Counter[str]:
    tally = Counter[str]()
    for line, text in enumerate((folder / "questions.jsonl").read_text().splitlines(), 1):
        record, started, name = json.loads(text), time.monotonic(), f"{folder.name}-{line}"
        if replay:
            replay.asked, replay.prompts = name, []
        kind, detail = outcome(folder / "system.log", record, options)
        tally.update({kind: 1, "unanswerable": "unanswerable" in record})
        if replay:
            tally["requests"] += len(replay.prompts)
            tally["tokens"] = max([tally["tokens"], *map(estimate_tokens, replay.prompts)])
            if pending and replay.is_lacking:
                (pending / f"{name}.json").write_text(json.dumps(replay.prompts[-1]))
        seconds = round(time.monotonic() - started, 1)
        print(json.dumps([name, kind, seconds, record["question"], detail]), flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--replies", type=Path, default=REPLIES)
    parser.add_argument("--pending", type=Path)
    parser.add_argument("--llm-url")
    parser.add_argument("--llm-model", default="recorded")
    parser.add_argument("--llm-options")
    parser.add_argument("--llm-timeout", type=float)
    parser.add_argument("--max-prompt-tokens", type=int)
    args = parser.parse_args()
    warnings.simplefilter("ignore", relnet.LogWarning)
    options = {name: one for name, one in vars(args).items() if name.startswith(("llm_", "max_"))}

    with ExitStack() as stack:
        crowded, replay = Path(stack.enter_context(tempfile.TemporaryDirectory()), "crowded"), None
        crowded_log.write(crowded)
        if not args.llm_url:
            replay = stack.enter_context(
                replaying(json.loads(gzip.decompress(args.replies.read_bytes())))
            )
            options["llm_url"] = replay.url
        folders = [*sorted(one for one in args.folder.iterdir() if one.is_dir()), crowded]
        chosen = [one for one in folders if one.name in (args.only or [one.name])]
        tallies = {one.name: measure(one, options, replay, args.pending) for one in chosen}
    columns = [*_COLUMNS, "tokens"] if replay else _COLUMNS[:-1]
    rows = [[name, *(str(own[one]) for one in columns)] for name, own in tallies.items()]
    print(table(["log", *columns], rows))


if __name__ == "__main__":
    main()
