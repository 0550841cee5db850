"""The SQL that clicks in a log stand for, on logs of several kinds."""

import json
from datetime import UTC, datetime

import pytest

from relnet.answering.whole_log import WholeLog
from relnet.errors import InputError
from relnet.logs.config import LogConfig
from relnet.logs.table import Text
from relnet.rules.routing import exact_route
from trainer.ui.log.clicks import Clicks, PatternFilter, ValueFilter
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
    return log.run(
        worded_rule(log, viewer.where(clicks), viewer.select(clicks), "Well?"), {}
    ).answer


@pytest.mark.parametrize("form", FORMS)
def test_a_clicked_value_is_read_from_every_entry(form):
    lines = [FORMS[form].format(n=n, user=user) for n, user in enumerate(USERS)]
    log, viewer = opened(["time,user,took"] * (form == "csv") + lines)
    names = [f"{user}{n}" for n, user in enumerate(USERS)] if form == "leading" else USERS
    user, took = column(viewer, names[0]), column(viewer, "05ms")

    assert [one for (one,) in log.rows(f"SELECT {user.sql} FROM entries")] == names
    assert answer(log, viewer, measure="total", of=took) == ("0.18",)
    assert answer(log, viewer, values=[ValueFilter(took, "is at least", "35ms")]) == ("3",)


@pytest.mark.parametrize(
    ("form", "values", "total"),
    [
        ("Stored (size {}, ok)", ["5.2 KB", "93 B", "1,200 B", "2MB"], "2006493"),
        ("Done in {} flat", ["250 ms", "2 s", "1 min"], "62.25"),
        ("Done in {} flat", ["250ms", "2 s"], "2.25"),
        ("Charged {} to card", ["$950.00", "$1,250.50", "$12,000.00"], "14200.5"),
        ("Sent {}, and left", ["1,250", "3", "-3"], "1250"),
        ("job=a wait={}", ["0", "500ms", "1m30s"], "90.5"),
        ("row a,{},250,b", ["1", "20"], "21"),
    ],
)
def test_a_number_is_added_up_whole_with_its_unit(form, values, total):
    log, viewer = opened([f"09:00:00 app: {form.format(one)}" for one in values])

    assert answer(log, viewer, measure="total", of=column(viewer, values[0])) == (total,)


def test_an_address_of_one_kind_stands_for_the_others_too():
    clients = ["10.0.0.1", "2001:db8::1", "host.example.com", "10.0.0.2.dsl.example.net"]
    log, viewer = opened([f"09:00:00 app: Login from {one}, accepted" for one in clients])

    found = log.rows(f"SELECT {column(viewer, clients[0]).sql} FROM entries")

    assert [one for (one,) in found] == clients


def test_days_and_dragged_times_are_by_the_logs_own_clock():
    log, viewer = opened([f"2026-03-{day}T01:30:00+09:00 up" for day in (12, 13, 13)])
    chart = viewer.view(Listing(clicks=Clicks()))["chart"]
    midnight = int(datetime(2026, 3, 13, tzinfo=UTC).timestamp() * 1_000)

    assert answer(log, viewer, by="day").rows == [["2026-03-12", 1], ["2026-03-13", 2]]
    assert answer(log, viewer, since=midnight) == ("2",)
    assert chart["times"][-1] > midnight


@pytest.mark.parametrize(
    ("levels", "test", "taught", "asked", "count"),
    [
        ("WARN ERROR ERROR", "is", "How many WARN?", "How many error?", "2"),
        ("WARN ERROR ERROR", "is", "How many warn?", "How many Error?", "2"),
        ("WARN ERROR ERROR", "is not", "How many but WARN?", "How many but error?", "1"),
        ("WARN warn warn", "is", "How many WARN?", "How many warn?", "2"),
        ("200 300 300", "is", "How many had 200?", "How many had 300?", "2"),
        ("200 300 400", "is at least", "At least 200 bytes?", "At least 300 bytes?", "2"),
    ],
)
def test_a_slot_takes_another_value_as_users_type_it(levels, test, taught, asked, count):
    log, viewer = opened([f"ts=2026-03-12T09:00:00Z job=a got={one}" for one in levels.split()])
    first = levels.split()[0]
    clicks = Clicks(values=[ValueFilter(column(viewer, first), test, first)])

    rule = worded_rule(log, viewer.where(clicks), viewer.select(clicks), taught)

    assert log.run(rule, exact_route([rule], asked, None).values).answer == (count,)


def test_a_pattern_takes_the_lines_that_fold_its_messages():
    lines = ["Disk 1 is full", "Disk 2 is full", "Disk 2 is full again"]
    lines += ["message repeated 3 times: [ Disk 2 is full]"]
    log, viewer = opened([f"Mar 12 09:00:00 host a: {one}" for one in lines])

    assert answer(log, viewer, patterns=[PatternFilter("Disk <*> is full", True)]) == ("5",)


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

    rule = worded_rule(log, where, viewer.select(Clicks()), "How many failed from 10.0.0.1?")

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
