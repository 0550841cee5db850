"""A made-up log with 500 kinds of line, and questions about five rare ones among them.

Large language models know the public logs by heart, and cannot know this one. Half of its questions
share no telling word with the lines that they ask about.
"""

import json
import random
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

KINDS = 500

_SERVICES = "ledger intake roster courier vault mailer quota tariff planner gateway".split()  # noqa: SIM905
_ADJECTIVES = """stale pending nightly shared primary draft inbound archived regional signed
    partial legacy pinned queued mirrored sealed manual hourly outer spare""".split()  # noqa: SIM905
_NOUNS = """batch lease cursor manifest invoice shard token route snapshot policy ticket bundle
    window receipt profile journal segment mandate voucher schedule""".split()  # noqa: SIM905
_VERBS = """opened closed renewed merged skipped loaded moved checked flushed claimed dropped split
    retried staged marked parked traced synced pruned issued""".split()  # noqa: SIM905
_LINKS = ("for", "after", "before", "with", "under", "from")
_NAMES = ("ilan", "mara", "odile", "tomas", "wren")


def write(folder: Path) -> None:
    """Write `system.log` and `questions.jsonl`."""
    draw = random.Random(0)
    kinds = dict.fromkeys(_kind(draw) for _ in range(KINDS))
    # Most kinds are as rare as those that are asked about.
    lines = [
        kind.format(draw.randrange(10_000))
        for rank, kind in enumerate(kinds, 1)
        for _ in range(max(int(3_000 / rank**1.3), draw.randint(2, 9)))
    ]
    volumes = [draw.choice(("vol-a", "vol-a", "vol-c")) for _ in range(7)]
    days, offsets = draw.sample(range(2, 30), 4), draw.sample(range(200, 900), 6)
    users, degrees = [draw.choice(_NAMES) for _ in range(5)], draw.sample(range(88, 104), 3)
    lines += [f"ERROR vault: write to {one} refused with ENOSPC" for one in volumes]
    lines += [f"WARN gateway: x509 leaf for edge{n} has notAfter in {n} days" for n in days]
    lines += [f"WARN planner: NTP offset of {n} ms exceeds tolerance" for n in offsets]
    lines += [f"INFO roster: break-glass role assumed by operator={one}" for one in users]
    lines += [f"WARN intake: thermal throttling engaged at {n} C" for n in degrees]
    draw.shuffle(lines)
    start = datetime(2026, 3, 12, 6)
    timed = (f"{start + timedelta(seconds=2 * at)} {line}\n" for at, line in enumerate(lines))
    answers: dict[str, dict[str, object]] = {
        "How many writes were refused with ENOSPC?": {"answer": str(len(volumes))},
        "Which volume ran out of disk space most often?": {
            "answer": Counter(volumes).most_common()[0][0]
        },
        "How many x509 notAfter warnings are there?": {"answer": str(len(days))},
        "How soon does the first certificate expire?": {"answer": str(min(days))},
        "largest NTP offset in ms": {"answer": str(max(offsets))},
        "How often was the clock found to be drifting?": {"answer": str(len(offsets))},
        "break-glass role by operator": {"rows": Counter(users)},
        "Who used emergency access?": {"answer": sorted(set(users))},
        "How many times was thermal throttling engaged?": {"answer": str(len(degrees))},
        "How hot did the processor get?": {"answer": str(max(degrees))},
        "Which customers asked for a refund?": {"unanswerable": True},
        "How much memory does the mailer use?": {"unanswerable": True},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "system.log").write_text("".join(timed))
    records = (json.dumps({"question": text, **own}) for text, own in answers.items())
    (folder / "questions.jsonl").write_text("".join(f"{one}\n" for one in records))


def _kind(draw: random.Random) -> str:
    level = draw.choices(("INFO", "WARN", "ERROR"), (8, 3, 1))[0]
    first, second = (f"{draw.choice(_ADJECTIVES)} {draw.choice(_NOUNS)}" for _ in range(2))
    middle = f"{draw.choice(_VERBS)} {first} {{}} {draw.choice(_LINKS)} {second}"
    return f"{level} {draw.choice(_SERVICES)}: {middle}"
