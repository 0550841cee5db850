"""`patterns` and `query`, as a user runs them."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys

import pytest

from tests.helpers.support import RELNET, json_lines, relnet

LINES = [
    *(
        f"17/06/09 10:0{n}:00 login of {user} failed"
        for n, user in enumerate(["root"] * 3 + ["ada", "bo"])
    ),
    "17/06/09 10:09:00 disk [bold]a[/bold] \x1b[31mfull\x1b[0m \x9b2J \x07\u202e\n  on db",
]
UNSAFE = re.compile("[\x1b\x9b\x07\u202e]")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.log").write_text("\n".join(LINES))
    return tmp_path / "a.log"


def test_patterns_shows_each_kind_and_marks_the_new(log):
    done = relnet("patterns", log, "--since", "2017-06-09 10:01")

    assert done.stdout.startswith(
        "5 entries of 2 kinds, 1 of them new, 2017-06-09 10:01:00 to 10:09"
    )
    assert "4  80%  login of <*> failed\n        █·█·█··█············  2017" in done.stdout
    assert "of  root 50%, ada 25%, bo 25%" in done.stdout
    assert "NEW disk" in done.stdout
    assert "10:09:00 disk [bold]a[/bold]" in done.stdout
    assert not UNSAFE.search(done.stdout)
    assert re.fullmatch(r"warning: .* taken as ymd, .* --date-order gives another\n", done.stderr)


def test_patterns_gives_json_and_reads_standard_input(log):
    done = relnet("patterns", "-", "--json", "--top", 1, stdin=log.read_text())

    ((pattern, count, first),) = ((x["pattern"], x["count"], x["first"]) for x in json_lines(done))
    assert (pattern, count, first) == ("login of <*> failed", 5, "2017-06-09 10:00:00")


def test_query_prints_a_table_with_a_line_for_each_row(log):
    sql = "SELECT line, NULL AS none, text || chr(27) AS text FROM entries WHERE line > 4"

    done = relnet("query", log, sql)

    header, _, first, second = done.stdout.splitlines()
    assert (header.split(), first) == (["line", "none", "text"], rf"   5  NULL  {LINES[4]}\x1b")
    assert second.endswith(r"full \x9b2J \x07\u202e\n  on db\x1b")


def test_query_gives_json_and_imports_no_torch(log):
    script = "import sys; sys.modules['torch'] = None; from trainer.cli import main; main()"
    sql = "SELECT pattern, max(time) AS last FROM entries GROUP BY 1 ORDER BY 2 LIMIT 1"
    command = [sys.executable, "-c", script, "query", log, sql, "--json", "--date-order", "dmy"]

    row = json.loads(subprocess.check_output(command))

    assert row == {"pattern": "login of <*> failed", "last": "2009-06-17 10:04:00"}


def test_a_bad_query_exits_2_and_its_message_is_safe_too(log):
    done = relnet("query", log, "SELECT text::INT FROM entries WHERE line = 6", status=2)

    assert "Conversion Error" in done.stderr
    assert "entries(position BIGINT" in done.stderr
    assert not UNSAFE.search(done.stderr)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_long_work_shows_progress_and_a_signal_leaves_nothing_behind(log, tmp_path, stop):
    ours, theirs = pty.openpty()
    (scratch := tmp_path / "scratch").mkdir()
    command = [*RELNET, "query", log, "SELECT sum(hash(range)) FROM range(1_000_000_000_000)"]
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        while b"querying" not in shown and select.select([ours], [], [], 30)[0]:
            shown += os.read(ours, 1_000)
        process.send_signal(stop)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
    os.close(ours)

    assert b"querying" in shown
    assert process.returncode == 128 + stop
    assert list(scratch.iterdir()) == []
