"""`since` and `until`, on a story, a log's parts and a history."""

import gzip
import json
import os
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import relnet
from relnet.answering import history
from relnet.errors import InputError, LimitError
from relnet.files.roots import root_at
from tests.helpers.histories import FAILURES, LAST, at, logins, logins_model
from tests.helpers.support import ENTRIES_STORE
from tests.helpers.support import relnet as command

COUNT = "SELECT count(*) FROM entries"
NAMES = {
    "numbered": lambda n: f"a.log.{29 - n}.gz" if n < 29 else "a.log",
    "shipped": lambda n: f"{1773273600 + 3600 * n}.log.gz",
    "plain": lambda n: f"{n:02}/part.log",
}


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


@pytest.fixture
def lazily(monkeypatch):
    monkeypatch.setattr(history, "_SMALL_BYTES", 0)
    return logins_model().follow


@pytest.mark.parametrize("naming", NAMES)
def test_parts_outside_the_window_are_not_read(tmp_path, lazily, naming):
    for n in range(30):
        write(tmp_path / NAMES[naming](n), logins(600 * n, 600 * n + 600))
    for n in (3, 27):  # Each starts and ends well, but cannot be read.
        own = logins(600 * n, 600 * n + 600)
        data = (tmp_path / NAMES[naming](n)).read_bytes()
        broken = data[:-50] if naming != "plain" else own.replace("u1", "u\xff").encode("latin-1")
        (tmp_path / NAMES[naming](n)).write_bytes(broken)
    window, log = {"since": at(9_590), "until": at(10_300)}, lazily(tmp_path)

    given = log.ask(FAILURES, **window)

    assert (given.answer, given.window["entries"], log.ask(LAST, **window).answer) == (
        "710",
        710,
        "u10299",
    )
    assert given.as_of["lines"] <= 5 * 600
    assert relnet.query(tmp_path, COUNT, **window).rows == [(710,)]
    assert log.ask(LAST, since=at(8_000), until=at(9_700)).answer == "u9699"


@pytest.mark.parametrize("other", ["b.log.1.gz", "host2-0000.log.gz"])
def test_a_long_part_among_short_ones_is_not_passed_over(tmp_path, lazily, other):
    for n in range(12):
        write(tmp_path / f"host1-{n:04}.log.gz", logins(100 * n + 1, 100 * n + 100, 2))
    for first, end in [(0, 1_200)] if other[0] == "b" else [(50, 1_150), (1_150, 1_200)]:
        write(tmp_path / other.replace("0000", f"{first:04}"), logins(first, end, 2))

    assert lazily(tmp_path).ask(FAILURES, since=at(1_100)).answer == "100"


@pytest.mark.parametrize("head", ["starting\n" * 8, "\0" * 9_000, logins(-900, -899)], ids=len)
def test_odd_first_lines_hide_no_part(tmp_path, lazily, head):
    write(tmp_path / "a.log.2", logins(0, 100))
    write(tmp_path / "a.log.1", head + logins(100, 400))
    write(tmp_path / "a.log", logins(400, 500))

    assert lazily(tmp_path / "a.log").ask(FAILURES, since=at(50), until=at(160)).answer == "110"


def test_another_zone_shows_also_after_a_rotation_and_beside_a_log_that_has_zones(tmp_path):
    now, behind = datetime.now(UTC), {"spelling": "%Y-%m-%d %H:%M:%S"}
    write(tmp_path / "a.log.1", logins(-309, -299, start=now, **behind))
    write(tmp_path / "a.log", "")
    write(tmp_path / "b.log", logins(-3, 1, start=now))

    for path in (tmp_path, tmp_path / "a.log"):
        assert "unknown_zone" in logins_model().follow(path).ask(FAILURES, since="15m").doubts


@pytest.mark.parametrize("is_list", [False, True])
def test_a_storys_window_gives_spans_and_evidence_in_the_whole_story(is_list):
    context = logins(0, 50).splitlines() if is_list else logins(0, 50)

    given = logins_model().ask(context, LAST, since=at(10), until="00:20", explain=True)

    (span,) = given.spans
    assert (given.answer, span.index) == ("u19", 19)
    assert (context[19] if is_list else context)[span.start : span.end] == "u19"
    assert {one.index for one in given.evidence} == set(range(10, 20))
    assert not {"as_of", "part"} & {*given.reply(), *given.reply()["spans"][0]}


def test_the_network_reads_only_the_window_and_abstains_from_an_empty_one(tmp_path):
    model, owners = relnet.load(ENTRIES_STORE, "incidents"), ["Ada Berg", "Chen Rao"]
    story = "".join(
        f"[2026-03-12 {9 + n:02}:00] INC-7 was assigned to {one}.\n" for n, one in enumerate(owners)
    )
    (tmp_path / "a.log").write_text(story)

    for ask in (model.follow(tmp_path / "a.log").ask, lambda *x, **y: model.ask(story, *x, **y)):
        early, late = (ask("Who owns INC-7?", **{end: "09:30"}) for end in ("until", "since"))
        none = ask("Who owns INC-7?", since="2026-03-13")
        assert [early.answer, late.answer, late.method] == [*owners, "network"]
        assert story[late.spans[0].start : late.spans[0].end] == "Chen Rao"
        assert (none.abstained, none.answer) == (True, "")


def test_entries_with_no_time_are_left_out_and_counted(tmp_path):
    (tmp_path / "a.log").write_text(logins(0, 5))
    (tmp_path / "b.log").write_text("login failed for ada\nlogin failed for bo\n")
    model = logins_model()

    given = model.follow(tmp_path).ask(FAILURES, since=at(2))

    assert (given.answer, given.window["untimed"]) == ("3", 2)
    with pytest.raises(InputError, match="no entry of the log has a time"):
        model.follow(tmp_path / "b.log").ask(FAILURES, since="1h")
    with pytest.raises(InputError, match="since takes a time"):
        model.ask(logins(0, 5), FAILURES, since="lately")


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
def test_a_log_by_another_clock_is_doubted_until_its_zone_is_given(tmp_path, zone):
    start = datetime.now(ZoneInfo(zone)) - timedelta(minutes=59.5)
    (path := tmp_path / "a.log").write_text(logins(0, 60, start=start, spelling="%b %d %H:%M:%S"))
    model = logins_model()

    doubted = [
        model.follow(path).ask(FAILURES, since="15m"),
        model.ask(path.read_text(), FAILURES, since="15m"),
    ]
    told = model.follow(path, timezone=zone).ask(FAILURES, since="15m")

    assert [(one.doubts[0], one.score) for one in doubted] == [("unknown_zone", 0.25)] * 2
    assert (told.answer, told.doubts) == ("15", ["unchecked"])
    with pytest.warns(relnet.LogWarning, match="timezone"):
        relnet.query(path, COUNT, since="15m")


def test_a_quiet_log_by_our_clock_gives_a_plain_zero(tmp_path):
    start = datetime.now(UTC) - timedelta(hours=2)
    (path := tmp_path / "a.log").write_text(logins(0, 1, start=start, spelling="%b %d %H:%M:%S"))
    os.utime(path, (start.timestamp(),) * 2)

    given = logins_model().follow(path).ask(FAILURES, since="15m")

    assert (given.answer, "unknown_zone" in given.doubts) == ("0", False)


def test_a_window_slides_with_the_clock(tmp_path):
    (path := tmp_path / "a.log").write_text(logins(0, 1, start=(start := datetime.now(UTC))))
    log = logins_model().follow(path)
    assert log.ask(FAILURES, since="1h").answer == "1"
    span = datetime.now(UTC) - start + timedelta(seconds=3)
    log.ask(FAILURES, since=span)

    time.sleep(3.1)

    assert log.ask(FAILURES, since=span).answer == "0"


def test_a_log_that_is_too_large_still_answers_about_a_window(tmp_path):
    for n in range(30):
        write(tmp_path / "app" / NAMES["numbered"](n), logins(600 * n, 600 * n + 600))
    log = history.History(logins_model(), root_at(tmp_path), "app", most_bytes=200_000)
    log.start([])

    for _ in range(2):
        with pytest.raises(LimitError):
            log.ask(FAILURES)
        assert log.ask(FAILURES, since=at(17_000)).answer == "1000"


def test_commands_read_a_folder_and_a_live_files_rotated_parts(tmp_path):
    write(tmp_path / "logs/a.log.1.gz", logins(0, 30))
    write(tmp_path / "logs/a.log", logins(30, 40).strip())
    logins_model().save(tmp_path / "m.mar")
    command("publish", tmp_path / "m.mar", "--store", tmp_path / "store")
    asked = ["predict", "--store", tmp_path / "store", "--task", "logins", "--json"]

    whole = command(*asked, "--context-file", tmp_path / "logs", "--question", LAST)
    part = command(
        *asked,
        "--context-file",
        tmp_path / "logs/a.log*",
        "--question",
        FAILURES,
        "--since",
        "00:25",
    )

    assert [json.loads(one.stdout)["answer"] for one in (whole, part)] == ["u39", "15"]
    with pytest.warns(relnet.LogWarning, match=r"a\.log\*"):
        assert relnet.query(tmp_path / "logs/a.log", COUNT).rows == [(10,)]
