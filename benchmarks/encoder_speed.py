"""The time of an answer with an encoder, on stories not met before, beside commit f8e7f2c's.

    python -m benchmarks.encoder_speed [--chats FILE]

Each release trains its own model briefly, and answers one question about each of 100 stories on one
core. They are the made-up incident logs, and with `--chats` the whole chats of that file.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.markdown import table
from benchmarks.releases import release_at, today
from benchmarks.text import DATA
from relnet.models.encoder.files import RECOMMENDED

EARLIER, _STORIES = "f8e7f2c", 100
# It runs in each release, so it uses only what both have.
_MEASURE = """
import json, statistics, sys, time, torch, relnet
torch.set_num_threads(1)
train, test = json.load(sys.stdin)
model, times = relnet.train(train, encoder=sys.argv[1], epochs=1, device="cpu"), []
for record in test:
    started = time.process_time()
    model.ask(record["context"], record["question"])
    times.append(time.process_time() - started)
print(1000 * statistics.median(times))
"""


def _records(path: Path) -> list[list[dict[str, Any]]]:
    """Return some to train on, and others to ask. A chat's last record has all of its text."""
    lines = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    records = list({one.get("chat", at): one for at, one in enumerate(lines)}.values())
    return [records[_STORIES : _STORIES + 30], records[:_STORIES]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=Path)
    chats = parser.parse_args().chats
    files = {"Incidents": DATA / "logs/incidents/train.jsonl.gz"} | (
        {"Chats": chats} if chats else {}
    )

    command, rows = [sys.executable, "-W", "ignore", "-c", _MEASURE, RECOMMENDED], []
    with tempfile.TemporaryDirectory() as folder:
        releases = release_at(EARLIER, Path(folder)), today(Path(folder))
        for name, path in files.items():
            given = json.dumps(_records(path)).encode()
            before, after = (
                float(subprocess.check_output(command, input=given, **release.where))
                for release in releases
            )
            rows.append([name, f"{before:.1f}", f"{after:.1f}", f"{before / after:.1f}"])
    print(table(["Stories", f"{EARLIER}, median ms", "Today", "Times as fast"], rows))


if __name__ == "__main__":
    main()
