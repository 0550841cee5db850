"""The time and memory that splitting and indexing a long story take, beside commit f8e7f2c's.

    python -m benchmarks.splitting --prose FOLDER [--tokens 10000000]

Each release trains its own small model, and prepares running text in which no sentence repeats:
sentences of novels with a few facts among them, and a made-up log.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.haystacks import TOKENS_PER_WORD, Prose
from benchmarks.markdown import table
from benchmarks.releases import release_at, today

EARLIER = "f8e7f2c"
_FACTS = "Ada walked to the market. Bruno cycled to the harbour."
_ORDER = "[{:02}:{:02}] {} picked up ORD-{}"
# It runs in each release, so it uses only what both have.
_MEASURE = """
import json, resource, sys, time, psutil, relnet
model = relnet.load(sys.argv[1], sys.argv[2])
text, question = open(sys.argv[3], encoding="utf-8").read(), sys.argv[4]
model.ask(text[:2000], question)
before, started = psutil.Process().memory_info().rss, time.process_time()
story = model.prepare(text)
story.ask(question)
seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([len(story), seconds, (peak * 1024 - before) / len(story)]))
"""
_TRAIN = """
import sys, relnet
from relnet.data.generator import generate, generate_orders
for task, data in [("prose", generate("demo-where", train=600, held_out=0)),
                   ("log", generate_orders(train=600, held_out=0))]:
    records = [{"context": e.query.context, "question": e.query.question.text, "answer": e.answer}
               for e in data.train]
    relnet.train(records, task=task, store=sys.argv[1], epochs=1, device="cpu")
"""


def stories(novels: list[Path], tokens: int) -> dict[str, tuple[str, str]]:
    """Return each text, with a question about it."""
    rng = random.Random(0)
    prose = " ".join(f"{n} {one}" for n, one in enumerate(Prose(novels).run(tokens, rng)))
    people = [f"{a} {b}" for a in ("Ada", "Bruno", "Chen") for b in ("Berg", "Silva", "Haddad")]
    lines = range(int(tokens / TOKENS_PER_WORD / 24))  # A line has about as many pieces.
    log = (_ORDER.format(n // 60 % 24, n % 60, rng.choice(people), n // 4) for n in lines)
    return {
        "prose": (f"{prose} {_FACTS}", "Where is Ada?"),
        "log": ("\n".join(log), "Who has ORD-7?"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prose", type=Path, required=True)
    parser.add_argument("--tokens", type=int, default=10**7)
    args = parser.parse_args()

    os.environ["RELNET_COMPILED"] = "0"  # Or the earlier release would build its kernel meanwhile.
    texts, rows = stories(sorted(args.prose.glob("*.txt")), args.tokens), []
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        for title, release in {EARLIER: release_at(EARLIER, out), "Today": today(out)}.items():
            python = [sys.executable, "-W", "ignore", "-c"]
            subprocess.run([*python, _TRAIN, release.store], check=True, **release.where)
            for task, (text, question) in texts.items():
                (file := out / task).write_text(text, encoding="utf-8")
                command = [*python, _MEASURE, str(release.store), task, str(file), question]
                count, seconds, size = json.loads(subprocess.check_output(command, **release.where))
                rows.append([task, title, f"{count:,}", f"{seconds:.1f}", f"{size:,.0f}"])
    print(table(["Story", "Code", "Sentences", "Seconds", "Bytes a sentence"], sorted(rows)))


if __name__ == "__main__":
    main()
