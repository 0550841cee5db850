"""The time and memory that splitting and indexing a long story take.

    python -m benchmarks.splitting --prose FOLDER [--tokens 10000000]

A small model prepares running text in which no sentence repeats:
sentences of novels with a few facts among them, and a made-up log.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import relnet
from benchmarks.haystacks import TOKENS_PER_WORD, Prose
from benchmarks.markdown import table
from relnet.data.export import to_record
from relnet.data.generator import generate, generate_orders

_FACTS = "Ada walked to the market. Bruno cycled to the harbour."
_ORDER = "[{:02}:{:02}] {} picked up ORD-{}"
# It runs in a process of its own, so that the peak of memory is its own.
_MEASURE = """
import json, re, sys, time, psutil, relnet
model = relnet.load(sys.argv[1], sys.argv[2])
text, question = open(sys.argv[3], encoding="utf-8").read(), sys.argv[4]
model.ask(text[:2000], question)
before, started = psutil.Process().memory_info().rss, time.process_time()
story = model.prepare(text)
story.ask(question)
seconds = time.process_time() - started
peak = int(re.findall("VmHWM:[^0-9]*([0-9]+)", open("/proc/self/status").read())[0])
print(json.dumps([len(story), seconds, (peak * 1024 - before) / len(story)]))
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

    texts, rows = stories(sorted(args.prose.glob("*.txt")), args.tokens), []
    training = {
        "prose": generate("demo-where", train=600, held_out=0).train,
        "log": generate_orders(train=600, held_out=0).train,
    }
    with tempfile.TemporaryDirectory() as store:
        for task, (text, question) in texts.items():
            records = list(map(to_record, training[task]))
            relnet.train(records, task=task, store=store, epochs=1, device="cpu")
            (file := Path(store, f"{task}.txt")).write_text(text, encoding="utf-8")
            command = [sys.executable, "-c", _MEASURE, store, task, str(file), question]
            count, seconds, size = json.loads(subprocess.check_output(command))
            rows.append([task, f"{count:,}", f"{seconds:.1f}", f"{size:,.0f}"])
    print(table(["Story", "Sentences", "Seconds", "Bytes a sentence"], rows))


if __name__ == "__main__":
    main()
