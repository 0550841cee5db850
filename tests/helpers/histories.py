"""Made-up logins, a model with rules about them, and the text that a follower holds."""

import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import relnet

FAILURES, LAST, BY_USER = "How many logins failed?", "Who failed last?", "Failures by user?"
RULES = f"""
[[rule]]
name = "failures"
questions = ["{FAILURES}"]
where = "has(text, 'failed')"

[[rule]]
name = "last"
questions = ["{LAST}"]
where = "has(text, 'failed')"
select = '''SELECT regexp_extract(arg_max(text, position), 'for (\\S+)', 1) FROM taken'''

[[rule]]
name = "by_user"
questions = ["{BY_USER}"]
where = "has(text, 'failed')"
select = '''SELECT regexp_extract(text, 'for (.*)', 1), count(*) FROM taken GROUP BY 1 ORDER BY 1'''
"""
START = datetime(2026, 3, 12, tzinfo=UTC)


def at(minutes):
    return START + timedelta(minutes=minutes)


def logins(first, end, step=1, start=START, spelling="%Y-%m-%dT%H:%M:%SZ"):
    """Each minute, the user of that number fails."""
    times = ((n, start + timedelta(minutes=n)) for n in range(first, end, step))
    return "".join(f"{time:{spelling}} gate sshd: login failed for u{n}\n" for n, time in times)


@cache
def logins_model():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.toml").write_text(RULES)
        return relnet.train(rules=Path(folder, "rules.toml"), task="logins")


def held_text(follower, **options):
    follower.look(lambda parts: {one.name for one in parts}, **options)
    return "".join(one.text() for one in follower.held)


def append(path, data):
    with path.open("ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)
