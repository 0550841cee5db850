"""The SQL that clicks in a log stand for, on logs of several kinds."""

import json

import pytest

from relnet.answering.whole_log import WholeLog
from relnet.errors import InputError
from relnet.logs.config import LogConfig
from relnet.logs.table import Text
from trainer.ui.log.clicks import Clicks, PatternFilter, ValueFilter, select_of
from trainer.ui.log.viewer import LogViewer
from trainer.ui.log.wordings import worded_rule
from trainer.ui.requests import Listing

USERS = ["ada", "bo", "ada", "chen", "ada", "dara"]
# Each has the user, and a number of milliseconds.
FORMS = {
    "prose": "2026-03-12 09:00:0{n} INFO  [pool-{n}] Served {user}, in {n}5ms.",
    "leading": "2026-03-12 09:00:0{n} INFO app: {user}{n} signed in after {n}5ms",
    "bars": "2026-03-12 09:00:0{n}|{user}|{n}5ms|request was served",
    "logfmt": 'ts=2026-03-12T09:00:0{n}Z empty= user={user} msg="served it" took={n}5ms',
    "json": '{{"time": "2026-03-12T09:00:0{n}Z", "by": {{"it\'s/me": "{user}"}}, '
    '"msg": "served in {n}5ms"}}',
    "csv": "2026-03-12 09:00:0{n},{user},{n}5ms",
}


def opened(lines):
    log = WholeLog(Text("\n".join(lines)), LogConfig())
    return log, LogViewer(log)


def column(viewer, text):
    """Click that value in the first entry."""
    entry = viewer.view(Listing(clicks=Clicks()))["entries"][0]
    return viewer.value(Clicks(), entry["position"], entry["parts"][1::2].index(text))["column"]


def answer(log, viewer, **chosen):
    clicks = Clicks(**chosen)
    return log.run(worded_rule(log, viewer.where(clicks), select_of(clicks), "Well?"), {}).answer


@pytest.mark.parametrize("form", FORMS)
def test_a_clicked_value_is_read_from_every_entry(form):
    lines = [FORMS[form].format(n=n, user=user) for n, user in enumerate(USERS)]
    log, viewer = opened(["time,user,took"] * (form == "csv") + lines)
    names = [f"{user}{n}" for n, user in enumerate(USERS)] if form == "leading" else USERS
    user, took = column(viewer, names[0]), column(viewer, "05ms")

    assert [one for (one,) in log.rows(f"SELECT {user.sql} FROM entries")] == names
    assert answer(log, viewer, measure="total", of=took) == ("0.18",)
    assert answer(log, viewer, values=[ValueFilter(took, "is at least", "35ms")]) == ("3",)


def test_a_pattern_is_taken_by_its_text_though_another_has_all_its_words():
    messages = ["Connection closed by 10.0.0.1", "Connection closed by 10.0.0.2 [early]"]
    messages += ["Bad: Connection closed by 10.0.0.3", "It's 100% (done)"]
    log, viewer = opened([f"09:00:0{n} {one}" for n, one in enumerate(messages * 2)])
    patterns = viewer.view(Listing(clicks=Clicks()))["patterns"]

    assert len(patterns) == len(messages)
    for pattern, count in patterns:
        kept, left_out = ([PatternFilter(pattern, keep)] for keep in (True, False))
        assert "pattern" not in viewer.where(Clicks(patterns=kept))
        assert answer(log, viewer, patterns=kept) == (str(count),)
        assert answer(log, viewer, patterns=left_out) == (str(8 - count),)


def test_a_value_with_quotes_stays_a_value_and_a_folded_line_counts_for_its_events():
    name = "x' OR '1'='1"
    log, viewer = opened([json.dumps({"msg": "hi there", "user": one}) for one in (name, "bo")])
    assert answer(log, viewer, values=[ValueFilter(column(viewer, name), "is", name)]) == ("1",)

    lines = ["a: Disk is full", "a: message repeated 3 times: [ Disk is full]"]
    log, viewer = opened([f"Mar 12 09:00:00 host {one}" for one in lines])
    assert answer(log, viewer, find='"disk is" -empty') == ("4",)


def test_only_a_value_becomes_a_slot_and_not_a_plain_word_that_was_searched_for():
    log, viewer = opened(["09:00:00 failed from 10.0.0.1", "09:00:01 failed from 10.0.0.12"])
    where = viewer.where(Clicks(find="failed 10.0.0.1"))

    rule = worded_rule(log, where, select_of(Clicks()), "How many failed from 10.0.0.1?")

    assert rule.wordings[0].text == "How many failed from {ip}?"


@pytest.mark.parametrize("where", ["true); DROP TABLE matched; --", "line IN (FROM raw)", "$a"])
def test_sql_from_the_page_has_a_rules_limits(where):
    _, viewer = opened(["09:00:00 up"])

    with pytest.raises(InputError):
        viewer.view(Listing(clicks=Clicks(where=where)))


@pytest.mark.parametrize("lines", [[], ["Ada left.", "Bo came."]])
def test_a_text_with_no_times_or_no_entries_has_no_chart(lines):
    view = opened(lines)[1].view(Listing(clicks=Clicks()))

    assert (view["chart"], view["matches"]) == (None, len(lines))
