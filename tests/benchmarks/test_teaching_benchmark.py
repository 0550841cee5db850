"""`make teaching`, without its long runs."""

import pytest

from benchmarks.teaching import FRESH, PARENT, PICKED, RANDOM, TAUGHT, report


def row(seconds, new):
    parts = {"old": {"accuracy": 1, "questions": 300}, "new": {"accuracy": new, "questions": 100}}
    return {"seconds": seconds, "parts": parts}


@pytest.mark.parametrize(
    ("seconds", "new", "is_met"), [(30, 0.86, True), (31, 0.86, False), (30, 0.85, False)]
)
def test_teaching_must_come_within_a_point_in_a_third_of_the_time(seconds, new, is_met):
    rows = {PARENT: row(80, 0), PICKED: row(20, 0.6), RANDOM: row(20, 0.5)}

    tables, met = report([rows | {FRESH: row(90, 0.9), TAUGHT: row(seconds, new)}])

    assert met == is_met
    assert f"| {FRESH} | 97.5 | 97.5 | 100.0 | 90.0 | 90 |" in tables
