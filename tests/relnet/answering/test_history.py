"""Following a log as it grows, on disk and on S3."""

import gzip
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relnet
from benchmarks import made_up_logs
from relnet.answering import held_log, history, log_story
from relnet.files.paths import data_path
from relnet.files.roots import root_at
from tests.helpers.histories import FAILURES, LAST, append, at, logins, logins_model
from tests.helpers.support import ENTRIES_STORE, RULES_STORE

EVENTS = list(made_up_logs.SYSTEMS["web"].events(random.Random(5), 600))
LINES = [f"{event.line}\n" for event in EVENTS]
COUNT = f"How many requests came from {EVENTS[0].ip}?"
SLOWEST = "Which path had the slowest request?"


@pytest.fixture(scope="module")
def model():
    return relnet.load(RULES_STORE, "logs")


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    if request.param == "s3":
        return data_path(f"{request.getfixturevalue('bucket')}/logs")
    (tmp_path / "app/day=2").mkdir(parents=True)
    return tmp_path


def without_indices(reply):
    """In a long log they count lines, and otherwise sentences."""
    for one in (*reply["spans"], *reply["evidence"]):
        del one["index"]
    return reply


def without_places(reply):
    for one in (*reply["spans"], *reply["evidence"]):
        del one["part"], one["line"]
    return {name: value for name, value in reply.items() if name != "as_of"}


def test_parts_are_read_in_name_order_and_answers_name_their_part_and_line(place, model):
    (place / "app/day=2/b.log").write_bytes("".join(LINES[300:]).encode() + b"half a li")
    (place / "app/a.log.gz").write_bytes(gzip.compress("".join(LINES[:300]).strip().encode()))
    (place / "app/.b.log.swp").write_bytes(b"\0\0\0")
    (place / "apple.log").write_bytes(b"another history\n")

    reply = model.follow(str(place / "app")).ask(SLOWEST, explain=True).reply()

    at = max(range(600), key=lambda at: EVENTS[at].ms)
    where = ("a.log.gz", at + 1) if at < 300 else ("day=2/b.log", at - 299)
    assert [(one["part"], one["line"]) for one in (reply["spans"][0], reply["evidence"][0])] == [
        where
    ] * 2
    assert {**reply["as_of"], "time": ""} == {
        "part": "day=2/b.log",
        "line": 300,
        "lines": 600,
        "bytes": len("".join(LINES)),
        "time": "",
    }
    assert without_places(reply) == model.ask("".join(LINES), SLOWEST, explain=True).reply()


@pytest.mark.parametrize(
    "later",
    [LINES[:100], LINES[100:], [LINES[0].replace("1", "2"), *LINES[1:400]], LINES[299::-1]],
    ids=["truncated", "replaced", "another start", "the same size"],
)
def test_a_rewritten_log_is_read_again(place, model, later):
    (place / "app.log").write_bytes("".join(LINES[:300]).encode())
    log = model.follow(str(place / "app.log"))

    (place / "app.log").write_bytes("".join(later).encode())
    log.refresh()

    given = log.ask(COUNT, explain=True).reply()
    assert without_places(given) == model.ask("".join(later), COUNT, explain=True).reply()


@pytest.mark.parametrize(
    ("system", "story_bytes"), [("web", 2**20), *((x, 0) for x in made_up_logs.SYSTEMS)]
)
def test_a_long_log_that_grows_gives_the_answers_of_the_whole(
    system, story_bytes, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(log_story, "SHORT_BYTES", 500)
    monkeypatch.setattr(held_log, "_STORY_BYTES", story_bytes)
    own = made_up_logs.SYSTEMS[system]
    events = list(own.events(random.Random(1), 200))
    lines = [f"{event.line}\n" for event in events]
    lines[90:90] = ["Traceback (most recent call last):\n", "  File 'a.py'\n", "\n"]
    questions = [kind.wordings[0].format(a=events[3], b=events[8]) for kind in own.kinds.values()]
    (path := tmp_path / "log").write_text("".join(lines[:20]))
    log = model.follow(path)

    for start, end in [(20, 21), (21, 91), (91, 92), (92, 93), (93, 203)]:
        append(path, "".join(lines[start:end]).encode())
        log.refresh()
        for question in questions:
            expected = model.ask("".join(lines[:end]), question, explain=True).reply()
            given = without_places(log.ask(question, explain=True).reply())
            assert without_indices(given) == without_indices(expected)


def test_a_short_history_of_wrapped_prose_is_split_as_a_whole(tmp_path):
    model, path = relnet.load(ENTRIES_STORE, "incidents"), tmp_path / "log"
    path.write_text("Ada Berg opened INC-7 today. Then INC-7 was assigned\n")
    log = model.follow(path)

    append(path, b"to Chen Rao.\n")
    log.refresh()

    expected = model.ask(path.read_text(), "Who owns INC-7?", explain=True).reply()
    assert without_places(log.ask("Who owns INC-7?", explain=True).reply()) == expected


def test_a_question_with_no_rule_does_not_index_a_long_log(model):
    log = model.prepare("".join(LINES * 10))
    indexes = set(log._story.log.indexes)

    given = log.ask("Why 7, 8, 9 and 10?")

    assert (given.method, given.truncated, given.score < 0.3) == ("network", True, True)
    assert set(log._story.log.indexes) == indexes


@pytest.fixture(params=["story", "table"])
def follow(request, monkeypatch):
    if request.param == "table":
        monkeypatch.setattr(held_log, "_STORY_BYTES", 0)
    monkeypatch.setattr(log_story, "SHORT_BYTES", 500)
    return logins_model().follow


def answers(log, **window):
    log.refresh()
    return [one.answer for one in log.ask_many([FAILURES, LAST], **window)]


def test_a_live_file_keeps_its_rotated_parts_and_an_empty_one_is_an_empty_log(follow, tmp_path):
    (live := tmp_path / "a.log").touch()
    assert answers(log := follow(live)) == ["0", ""]

    for n in range(3):
        append(live, logins(300 * n, 300 * n + 299))
        assert answers(log) == [str(300 * n + 299), f"u{300 * n + 298}"]
        append(live, logins(300 * n + 299, 300 * n + 300))
        for old in range(n, 0, -1):
            (tmp_path / f"a.log.{old}").rename(tmp_path / f"a.log.{old + 1}")
        live.rename(tmp_path / "a.log.1")
        live.touch()
        assert answers(log) == [str(300 * n + 300), f"u{300 * n + 299}"]
    (tmp_path / "a.log.3").unlink()

    assert answers(log) == ["600", "u899"]
    assert set(log.ask(LAST, explain=True).lines.values()) >= {("a.log.1", 300)}


def test_different_logs_and_a_late_object_are_merged_by_time(follow, place):
    (place / "app/a.log").write_bytes(logins(1, 600, 2).encode())
    (place / "app/b.log").write_bytes(logins(0, 500, 2).encode())
    assert answers(log := follow(str(place / "app"))) == ["550", "u599"]

    (place / "app/z.log").write_bytes(logins(500, 590, 2).encode())
    assert answers(log) == ["595", "u599"]
    assert answers(log, until=at(551)) == ["551", "u550"]
    (place / "app/b.log").write_bytes((logins(0, 500, 2) + logins(600, 601)).encode())
    assert answers(log) == ["596", "u600"]


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 250)), min_size=2, max_size=5))
def test_however_logs_grow_a_history_agrees_with_query(tmp_path_factory, additions):
    folder, done, log = tmp_path_factory.mktemp("logs"), dict.fromkeys("abc", 0), None
    sql = "SELECT count(*)::TEXT, regexp_extract(arg_max(text, position), 'u\\d+') FROM entries"

    for name, count in additions:
        first, done[name] = 3 * done[name] + "abc".index(name), done[name] + count
        append(folder / f"{name}.log", logins(first, first + 3 * count, 3) + "  at trace\n")
        log = log or logins_model().follow(folder)
        latest = max(3 * n - 3 + "abc".index(x) for x, n in done.items() if n)

        wanted = [str(sum(done.values())), f"u{latest}"]
        assert answers(log, since=at(0)) == answers(log) == wanted
        assert list(relnet.query(folder, sql).rows[0]) == wanted


@pytest.mark.parametrize(
    "names",
    [
        ["a.log.1", "a.log.2", "a.log.3", "a.log"],
        ["a.log.2", "a.log.1", "a.log-20260312", "a.log-20260313"],
    ],
    ids=["log4j", "a change to dates"],
)
def test_times_win_where_they_contradict_the_names(tmp_path, names):
    (tmp_path / "a.log").touch()
    for n, name in enumerate(names):
        (tmp_path / name).write_text(logins(100 * n, 100 * n + 100))
    (log := history.History(logins_model(), root_at(tmp_path), "a.log")).start([])

    assert answers(log, since=at(150), until=at(290)) == ["140", "u289"]
    assert answers(log) == ["400", "u399"]


def test_a_link_to_the_newest_part_is_the_live_file(tmp_path):
    log = None
    for day in range(2):
        (tmp_path / f"a-2026-03-1{day}.log").write_text(logins(10 * day, 10 * day + 11)[:-2])
        (tmp_path / "a.log").unlink(missing_ok=True)
        (tmp_path / "a.log").symlink_to(f"a-2026-03-1{day}.log")
        log = log or logins_model().follow(tmp_path / "a.log")
        assert answers(log) == [str(10 * day + 10), f"u{10 * day + 9}"]
        (tmp_path / "a.log").write_text(logins(10 * day, 10 * day + 10))


def test_each_part_is_read_in_its_own_format(tmp_path):
    (tmp_path / "rules.toml").write_text(
        "[[rule]]\nname = 'a'\nquestions = 'Bad?'\nwhere = \"(fields->>'result') = 'bad'\""
    )
    (folder := tmp_path / "logs").mkdir()
    rows = [f"2026-03-12T09:00:0{n}Z" for n in range(6)]
    (folder / "a.csv.1").write_text("time,user,result\n" + "".join(f"{x},u,bad\n" for x in rows))
    (folder / "a.csv").write_text(
        "time,result,user,pid\n" + "".join(f"{x},bad,u,1\n" for x in rows)
    )
    (folder / "b.json").write_text("".join(f'{{"ts": "{x}", "result": "bad"}}\n' for x in rows))

    assert relnet.train(rules=tmp_path / "rules.toml").follow(folder).ask("Bad?").answer == "18"
    assert relnet.query(folder, "SELECT count(*) FROM entries").rows == [(18,)]


def test_a_stray_time_in_the_future_holds_back_no_later_entry(tmp_path):
    (tmp_path / "a.log").write_text(logins(0, 300, 2) + logins(90_000, 90_001))
    (tmp_path / "b.log").write_text(logins(1, 300, 2))
    log = logins_model().follow(tmp_path)

    append(tmp_path / "a.log", logins(300, 301))
    append(tmp_path / "b.log", logins(301, 310))

    assert answers(log) == ["311", "u309"]


def test_later_dates_correct_a_guess_at_their_order(tmp_path):
    american = {"spelling": "%m/%d/%Y %H:%M:%S"}
    (path := tmp_path / "a.log").write_text(logins(0, 200, **american))
    (log := logins_model().follow(path)).ask(FAILURES, since=at(100))

    append(path, logins(1_440, 1_500, **american))

    assert answers(log, since=at(100)) == ["160", "u1499"]


def test_appends_in_the_hour_that_the_clocks_repeat_are_in_its_second_pass(tmp_path):
    start, berlin = datetime(2026, 10, 25, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    times = ((start + timedelta(seconds=10 * n)).astimezone(berlin) for n in range(700))
    lines = [f"{one:%Y-%m-%d %H:%M:%S} login failed for u{n}\n" for n, one in enumerate(times)]
    (path := tmp_path / "a.log").write_text("".join(lines[:600]))
    log, since = logins_model().follow(path, timezone=str(berlin)), start + timedelta(seconds=5_000)
    assert answers(log, since=since)[0] == "100"

    append(path, "".join(lines[600:]))

    assert answers(log, since=since)[0] == "200"


def test_a_second_log_takes_its_place_in_the_networks_story(tmp_path, monkeypatch):
    monkeypatch.setattr(log_story, "SHORT_BYTES", 10)
    (tmp_path / "a.log").write_text("[2026-03-12 10:00] INC-7 was assigned to Chen Rao.\n")
    log = relnet.load(ENTRIES_STORE, "incidents").follow(tmp_path)

    (tmp_path / "b.log").write_text("[2026-03-12 09:00] INC-7 was assigned to Ada Berg.\n")
    log.refresh()

    assert log._held._story.story.context.endswith("Chen Rao.")
