"""The functions that stored rules call."""

import pytest

from relnet.logs.sql import literal
from relnet.rules.sql.database import scratch
from relnet.text.units import all_units
from tests.helpers.rules import answer, rule_text, written


def value(sql):
    return scratch().execute(f"SELECT {sql}").fetchall()[0][0]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("has('from /10.0.0.1:22', '10.0.0.1')", True),
        ("has('from 10.0.0.12 or 1.10.0.0.1', '10.0.0.1')", False),
        ("has('see CVE-2023-1.patch', 'cve-2023-1')", True),
        ("has('libssl-dev libssl++', 'libssl')", False),
        ("has('José ОШИБКА', 'jos') OR NOT has('José ОШИБКА', 'ошибка')", False),
        ("has('连接失败了', '失败') AND has('a (b) c', '(b)') AND NOT has('axb', 'a.b')", True),
        ("number('$1,250.5')", 1250.5),
        ("number('-1.250,5 €', point := ',')", -1250.5),
        ("coalesce(number('1,5'), number('-'), number(''), number('10.0.0.1'))", None),
        ("quantity('1h 30m') + quantity('41ms')", 5400.041),
        ("quantity('1.5 KB', kilo := 1024) + quantity('2K')", 3584),
        ("quantity('250', unit := 0.001)", 0.25),
        ("quantity('5 furlongs')", None),
        ("formatted(2.675::DOUBLE, 2) || formatted(100, 2, pad := false)", "2.68100"),
        ("formatted(1234567.5, 2, point := ',', thousands := '.')", "1.234.567,50"),
        ("hms(3905) || hms(5, digits := 2)", "1:05:0500:00:05"),
        ("time_in('due at 2:30 pm')::TIME::VARCHAR", "14:30:00"),
    ],
)
def test_a_function_gives_what_the_docs_say(sql, expected):
    assert value(sql) == expected


def test_quantity_knows_the_units_that_questions_may_have():
    known = {name: float(worth) for name, worth in all_units().items() if name[0] not in "ezy"}

    assert {name: value(f"quantity({literal(f'1 {name}')})") for name in known} == known


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("23:00", "01:01", 3),
        ("11pm", "1am", 2),
        ("23:00:00", "01:00:00", 2),
        ("2026-03-13", "2026-03-14", 2),
        ("12 March", "March 12", 2),
        ("2026-03-12 23:59", "2026-03-13 01:00:59", 2),
    ],
)
@pytest.mark.parametrize("zone", ["", "+09:00", " -0800", " CET"])
def test_a_range_of_times_means_the_logs_own_clock(low, high, expected, zone):
    stamps = ["12 23:10:00", "12 23:59:30", "13 01:00:59", "13 09:00:00"]
    log = "\n".join(f"2026-03-{stamp}{zone} ping" for stamp in stamps)
    where = "between_times(as_written(time, stamp), $a, $b)"

    rules = written(rule_text(where, question="From {a} to {b}?"))

    assert answer(rules, log, f"From {low} to {high}?") == (str(expected),)
