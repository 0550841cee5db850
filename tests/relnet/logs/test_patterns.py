"""Which entries are of one kind, and what `patterns` says of each."""

import json
import random
import string
from datetime import datetime, timedelta

import pytest

import relnet
from benchmarks.log_questions import grouping_accuracy
from relnet.logs import shapes

START = datetime(2024, 3, 17, 10)
USERS = ["ada", "bruno", "chen", "dara", "emil", "root"]
MESSAGES = [
    "session opened for user {user}",
    "session closed for user {user}",
    "Failed password for {user} from 192.0.2.{n} port {n}22 ssh2",
    "Failed password for invalid user {user} from 192.0.2.{n} port {n}22 ssh2",
    "Accepted password for {user} from 192.0.2.{n} port {n}22 ssh2",
    "backup of volume {n} started",
    "backup of volume {n} finished",
    "backup of volume {n} failed",
    "deleting blocks {ids}",
    "stored {n}.5 {unit} in /var/{user}/cache",
    "Anmeldung von {name} abgelehnt",
    "request {hex} from {user}@example.org at {date}",
    'agent is "{agent}" today',
]
HEADS = {
    "syslog": "{t:%b %e %T} {host} app[{n}]: {message}",
    "log4j": "{t:%F %T},120 {level} [{thread}] org.example.Main: {message}",
    "bars": "{t:%Y%m%d-%T}:606|Step_{level}|3000{n}|{message}",
    "epoch": "{n} node-{n} action {host} {t:%s} 1 {message}",
    "logfmt": "ts={t:%FT%TZ} level={level} msg={quoted} host={host}",
    "json": '{{"host": "{host}", "time": "{t:%FT%TZ}", "message": {quoted}}}',
    "csv": "{t:%F %T},{host},{cell}",
}


def made_up(head, count=600):
    rng, lines, kinds = random.Random(0), [], []
    for at in range(count):
        values = {
            "t": START + timedelta(seconds=at),
            "n": rng.randrange(1, 250),
            "user": rng.choice(USERS),
            "host": rng.choice(["web", "db"]),
            "level": rng.choice(["INFO", "WARN"]),
            "thread": rng.choice(["main", "IPC Server handler 3"]),
            "ids": " ".join(f"blk_{rng.randrange(999)}" for _ in range(rng.randint(1, 4))),
            "unit": rng.choice(["KB", "MB"]),
            "name": " ".join("".join(rng.sample("aeioulmnrst", 5)).title() for _ in range(2)),
            "hex": f"{rng.getrandbits(64):x}",
            "date": f"{START + timedelta(days=rng.randrange(300)):%a %b %e %T %Y}",
            "agent": rng.choice(["curl/8.1", "Mozilla/5.0 (X11; Linux) Gecko", "Go client", "-"]),
        }
        kinds.append(rng.choice(MESSAGES))
        message = kinds[-1].format(**values)
        cell = '"' + message.replace('"', '""') + '"'
        lines.append(
            HEADS[head].format(message=message, quoted=json.dumps(message), cell=cell, **values)
        )
    return ["time,host,message"] * (head == "csv") + lines, kinds


@pytest.mark.parametrize("head", HEADS)
def test_entries_are_grouped_by_their_message_whatever_stands_around_it(select, head):
    lines, kinds = made_up(head)

    found = select("pattern", lines)

    assert grouping_accuracy(kinds, found) == 1, set(found)
    assert {"session opened for user <*>", "Failed password for <*> from <*> port <*> ssh2"} < {
        *found
    }


def test_an_object_with_no_message_is_known_by_its_keys(select):
    log = ['{"a": 1, "b": "x"}', '{"b": "y", "a": 2}', '{"a": 1, "c": "x"}']

    assert select("pattern", log) == ["a=<*> b=<*>", "a=<*> b=<*>", "a=<*> c=<*>"]


def test_ids_with_no_digit_leave_few_shapes_and_a_rare_entry_keeps_its_words(select, monkeypatch):
    monkeypatch.setattr(shapes, "MAX_SHAPES", 100)
    rng = random.Random(0)
    ids = ("".join(rng.choices(string.ascii_lowercase, k=9)) for _ in range(2_500))
    log = [f"{START} token {one} was issued" for one in ids] + [f"{START} disk is on fire"]

    assert set(select("pattern", log)) == {"token <*> was issued", "disk is on fire"}


def test_too_many_shapes_are_warned_of(select, monkeypatch):
    monkeypatch.setattr(shapes, "MAX_SHAPES", 3)

    with pytest.warns(relnet.LogWarning, match="over 3 shapes"):
        found = select("pattern", [f"{START} {word}" for word in ("up", "down", "left", "right")])

    assert found == ["up", "down", "<*>", "<*>"]


@pytest.fixture
def log(tmp_path):
    users = ["root"] * 6 + ["ada", "ada", "chen", "dara"]
    events = [(n, f"login of {user} took {n} ms") for n, user in enumerate(users)]
    events += [(0, "cache is cold"), (19, "cache is cold"), (20, "disk 3 is full\n  on db")]
    lines = (f"{START + timedelta(minutes=n)} INFO {text}\n" for n, text in sorted(events))
    (tmp_path / "a.log").write_text("".join(lines))
    return tmp_path / "a.log"


def test_each_kind_has_its_count_times_example_and_values(log):
    logins, cache, disk = relnet.patterns(log)

    assert (logins.pattern, logins.count, cache.count) == ("login of <*> took <*> ms", 10, 2)
    assert (logins.first, logins.last) == (START, START + timedelta(minutes=9))
    assert (cache.timeline[0], cache.timeline[-2], sum(cache.timeline)) == (1, 1, 2)
    assert disk.example.endswith("disk 3 is full\n  on db")
    user, took, level = logins.values
    assert (user.name, user.commonest[:2], user.distinct) == ("of", [("root", 6), ("ada", 2)], 4)
    assert (took.name, took.distinct, level.commonest) == ("took", 10, [("INFO", 10)])
    assert not any(one.is_new for one in (logins, cache, disk))


def test_a_kind_is_new_if_nothing_before_the_window_is_of_it(log):
    found = relnet.patterns(log, since=START + timedelta(minutes=15))

    assert [(one.pattern, one.count, one.is_new) for one in found] == [
        ("cache is cold", 1, False),
        ("disk <*> is full", 1, True),
    ]


def test_a_structured_entrys_other_fields_are_among_its_values(tmp_path):
    records = ({"time": str(START), "msg": "done", "http": {"status": n}} for n in (200, 200, 500))
    (tmp_path / "a.log").write_text("\n".join(map(json.dumps, records)))

    ((status,),) = (one.values for one in relnet.patterns(tmp_path / "a.log"))

    assert (status.name, status.commonest) == ("http.status", [("200", 2), ("500", 1)])


def test_an_empty_log_has_none(tmp_path):
    (tmp_path / "a.log").touch()

    assert relnet.patterns(tmp_path / "a.log") == []


@pytest.mark.parametrize(
    ("entry", "patterns"),
    [
        ("2024-03-17 10:00:00 用户{n}登录{end}", ["用户<*>登录成功", "用户<*>登录失败"]),
        ("2024-03-17T10:00:00Z\njob {n} {end}", ["job <*> 成功", "job <*> 失败"]),
    ],
    ids=["no spaces", "below its time"],
)
def test_a_message_is_not_masked_whole(select, entry, patterns):
    log = [entry.format(n=n, end=end) for n in (12, 345) for end in ("成功", "失败")]

    assert select("pattern", log) == patterns * 2
