"""A stored rule is not trusted."""

import time

import pytest

from relnet import InputError
from relnet.rules import running
from relnet.rules.rule import Rule, RuleSet, Wording
from relnet.rules.sql import database
from tests.helpers.rules import answer, rule_text, written

LOG = "\n".join(f"10:00:{second:02} line {second}" for second in range(60))
ENDLESS = "SELECT sum(hash(x)) FROM range(1000000000000) AS own(x), taken"
HUGE = "SELECT count(DISTINCT x::VARCHAR || text) FROM range(100000000) AS own(x), taken"


def stored(where="true", select="SELECT 1"):
    """As an archive may hold it, unchecked by `train`."""
    return RuleSet((Rule("one", (Wording("What about it?"),), where, select),))


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(
    "select",
    [
        "SELECT content FROM read_text('{secret}')",
        "FROM '{secret}'",
        "COPY (SELECT 1) TO '{secret}'",
        "SELECT 1; DROP TABLE story",
        "SELECT 1) UNION (SELECT 2",
        "SET threads = 9",
        "INSTALL httpfs",
        "SELECT current_setting('temp_directory')",
        "FROM duckdb_settings()",
        "WITH duckdb_tables AS (FROM duckdb_tables) FROM duckdb_tables",
        "FROM information_schema.tables",
        "FROM query('SELECT 1')",
        "FROM (DESCRIBE taken)",
        "SELECT repeat(text, 1000000000) FROM taken",
        "SELECT printf('%1000000000d', line) FROM taken",
        "WITH RECURSIVE own(x) AS (SELECT 'a' UNION SELECT x || x FROM own) FROM own",
    ],
)
def test_a_rule_reaches_nothing_but_its_tables(select, is_long, tmp_path, monkeypatch):
    (secret := tmp_path / "secret.csv").write_text("key\n1\n")
    monkeypatch.setattr(running, "_SHORT_CHARACTERS", 0 if is_long else 10**6)
    select = select.format(secret=secret)

    with pytest.raises(InputError, match="rule 'one'"):
        written(rule_text(select=select))
    with pytest.raises(InputError, match="the rule one failed"):
        answer(stored(select=select), LOG)

    assert secret.read_text() == "key\n1\n"


@pytest.mark.parametrize(
    "where", ["true) OR (true", "true; SELECT 1", "true UNION SELECT 1", "true /*"]
)
def test_a_condition_cannot_leave_its_place(where):
    with pytest.raises(InputError, match="the rule one failed"):
        answer(stored(where), LOG)


def test_a_slow_rule_is_stopped_and_the_next_runs(monkeypatch):
    answer(stored(), LOG)
    started = time.monotonic()

    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match="one failed: it was stopped"),
    ):
        patch.setattr(database, "SECONDS", 0.5) or answer(stored(select=ENDLESS), LOG)

    assert time.monotonic() - started < 30
    assert answer(stored(), LOG) == ("1",)


def test_a_rule_that_needs_too_much_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(database, "SECONDS", 120)

    with pytest.raises(InputError, match="one failed: it needs over 256 MiB"):
        answer(stored(select=HUGE), LOG)


def test_a_long_answer_is_cut():
    assert len(answer(stored(select="FROM range(1000000000)"), LOG)) == 1_000
