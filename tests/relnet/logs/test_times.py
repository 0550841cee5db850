"""The columns `time`, `stamp` and `position`."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import relnet
from relnet.logs.config import DateOrder
from relnet.logs.stamps import whole_stamp

NOW = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
WHEN = datetime(2024, 3, 17, 14, 5, 9)
MS = timedelta(milliseconds=1)
HOUR = timedelta(hours=1)

# Each line's stamp is between bars.
LINES = {
    "|2024-03-17 14:05:09| up": WHEN,
    "|2024-03-17T14:05:09.25Z| up": WHEN + 250 * MS,
    "|2024-03-17T14:05:09.999999999Z| up": WHEN + timedelta(microseconds=999_999),
    "|2024-03-17T16:05:09+02:00| up": WHEN,
    "|2024-03-17 08:35:09 -0530| up": WHEN,
    "|2024-03-17 15:05:09.123 CET| [77] LOG:  up": WHEN + 123 * MS,
    "|2024-03-17 14:05:09 +0000| UTC up": WHEN,
    "|2024-03-17 14:05:09,007| - INFO - up": WHEN + 7 * MS,
    "|2024/03/17 14:05:09| [error] 7#7: up": WHEN,
    "|2024-03-17\xa014:05:09| up": WHEN,
    "|2024-03-17  14:05| up": WHEN.replace(second=0),
    "|2024-03-17-14.05.09.500000| R02 up": WHEN + 500 * MS,
    "|2024年3月17日 14:05:09| 起動": WHEN,
    "|20240317-14:5:9:6|!Step!30002312!up": WHEN + 6 * MS,
    "|20240317T140509Z| up": WHEN,
    "|980317 140509| 148 INFO up": WHEN.replace(year=1998),
    "|17.03.2024 14:05:09| an": WHEN,
    "|3/17/2024 2:05:09 PM| up": WHEN,
    "|17-Mar-2024 14:05:09.120| INFO [main] up": WHEN + 120 * MS,
    "|17-Mär-2024 14:05:09| INFO [main] an": WHEN,
    "|17 mars 2024 14:05:09| démarré": WHEN,
    "|Mar 17, 2024 2:05:09\u202fPM| org.Main start": WHEN,
    "|March 17 2024 14:05:09| up": WHEN,
    "[|Sun Mar 17 14:05:09 2024|] [notice] up": WHEN,
    "[|Sun Mar 17 14:05:09.500000 2024|] [core:error] [pid 7] up": WHEN + 500 * MS,
    "|Sun Mar 17 14:05:09 UTC 2024| up": WHEN,
    "|Sun, 17 Mar 2024 15:05:09 +0100| up": WHEN,
    '192.0.2.7 - ada [|17/Mar/2024:07:05:09 -0700|] "GET /2020-01-01 HTTP/1.1" 200 5': WHEN,
    "1:M |17 Mar 2024 14:05:09.001| * Ready": WHEN + MS,
    "<34>1 |2024-03-17T14:05:09Z| host su - ID47 - up": WHEN,
    "INFO  [main] |2024-03-17 14:05:09| Main.java:7 - up": WHEN,
    "I, [|2024-03-17T14:05:09.000001| #77]  INFO -- : up": WHEN + timedelta(microseconds=1),
    "web-1  ! |2024-03-17 14:05:09| up": WHEN,
    "api.log.1.2020-05-16_13:53:08 |2024-03-17 14:05:09| 25746 INFO up": WHEN,
    "|1710684309| up": WHEN,
    "|1710684309.250|    77 192.0.2.7 TCP_MISS/200": WHEN + 250 * MS,
    "|1710684309250| up": WHEN + 250 * MS,
    "[|1710684309250000999|] up": WHEN + 250 * MS,
    "- |1710684309| 2024.03.17 dn228 Mar 17 07:05:09 dn228/dn228 crond[29]: up": WHEN,
    "134681 node-246 action start |1710684309| 1 boot": WHEN,
    "type=LOGIN msg=audit(|1710684309.250|:24287): pid=7": WHEN + 250 * MS,
    "1000000001 |2024-03-17 14:05:09| an id comes first": WHEN,
    'level=info msg="since time=2020-01-01T00:00:00Z" time="|2024-03-17 14:05:09|"': WHEN,
    '{"expires":"2030-01-01T00:00:00Z","id":1500000000,"ts":|1710684309.25|}': WHEN + 250 * MS,
    '{"t":{"$date":"|2024-03-17T15:05:09.000+01:00|"},"msg":"up"}': WHEN,
    '{"Zeit":"|17.03.2024 14:05:09|","Meldung":"Dienst ist da"}': WHEN,
    "|Sun Mar 17 14:05:09 CST 2024| up": WHEN,
    "Sun |17 Mar 15:05:09 CET 2024| up": WHEN,
    "[|17-Mar-2024 15:05:09 Europe/Berlin|] PHP Warning": WHEN,
    "|2024-03-17T15:05:09,2500000+01:00| up": WHEN + 250 * MS,
    "[|2024-03-17][14:05:09|][app] up": WHEN,
    "[|2024.03.17-14.05.09:250|][  0]Init: up": WHEN + 250 * MS,
    "|17.03.2024 14.05.09| alku": WHEN,
    "|17/03/2024 02:05:09 p. m.| inicio": WHEN,
    "|2024-03-17 오후 2:05:09| 시작": WHEN,
    "|2024/3/17 上午 12:05:09| 启动": WHEN.replace(hour=0),
    "|14:05:09 17/03/2024| up": WHEN,
    "aa:bb:cc:10:20:30 |2024-03-17 14:05:09| up": WHEN,
    '2001:db8:10:20::1 - - [|17/Mar/2024:14:05:09 +0000|] "GET /"': WHEN,
    "000217: *|Mar 17 2024 14:05:09.250|: %LINK-3-UPDOWN: up": WHEN + 250 * MS,
    "|1.71068430925e+09|\tINFO\tup": WHEN + 250 * MS,
    "|1710684309| cert expires 2030-01-01 00:00:00": WHEN,
    '{"eventTime":"|2024-03-17T14:05:09Z|","request":{"date":"2019-01-01"}}': WHEN,
    '{"date":"2019-01-01","asctime":"|2024-03-17 14:05:09|"}': WHEN,
    '{"attr":{"command":{"ts":1600000000}},"t":{"$date":"|2024-03-17T14:05:09Z|"}}': WHEN,
    '{"order":1234567890,"time":"00:05:03","start":"|2024-03-17 14:05:09|"}': WHEN,
    '{"time":"|2024-03-17T14:05:09Z|","loss":NaN}': WHEN,
    "|2024-03-17| up": datetime(2024, 3, 17),
}


def parts(marked):
    return marked.replace("|", "").replace("!", "|"), marked.split("|")[1]


@pytest.mark.parametrize(("marked", "when"), LINES.items(), ids=lambda one: ascii(str(one))[:40])
def test_the_usual_spellings_are_read_wherever_they_stand(select, marked, when):
    line, stamp = parts(marked)

    assert select("time, stamp, text", [line] * 3) == [(when, stamp, line)] * 3


def test_a_rare_spelling_among_others_starts_an_entry_and_is_read(select):
    lines = [f"{WHEN + n * MS:%F %T.%f} worker: step {n} done" for n in range(3_000)]
    lines[1_234], lines[2_345] = "[17/Mar/2024:15:05:09 +0100] odd", "1710684309 odder"
    lines[777] = "2024-03-17T14:05:09Z in the same form"

    times = select("time", lines)

    assert (len(times), times[777], times[1_234], times[2_345]) == (3_000, WHEN, WHEN, WHEN)


def test_a_rare_name_for_the_time_is_read_and_a_phone_number_is_not(select):
    lines = ['{"time":"2024-03-17T14:05:09Z"}'] * 3_000
    lines[1_234] = '{"@timestamp":1710684309000}'

    assert set(select("time", lines)) == {WHEN}
    assert select("time", ['{"phone":"2125551234"}']) == [None]


def test_dates_in_two_orders_leave_some_entries_without_a_time(select):
    log = ["25/03/2024 09:00:00 a"] * 2 + ["03/25/2024 09:00:00 a"] * 2

    with pytest.warns(relnet.LogWarning, match="order"):
        assert sorted(select("time::DATE::TEXT", log), key=str) == ["2024-03-25"] * 2 + [None] * 2


def test_a_date_with_dots_starts_with_its_day(select):
    with pytest.warns(relnet.LogWarning, match="as dmy"):
        assert select("time", ["25.06.21 09:00:00 a"]) == [datetime(2021, 6, 25, 9)]


def test_a_part_with_no_times_leaves_the_others_in_order(select, tmp_path):
    texts = {"a.log": "2024-03-17 10:00:00 a", "a.log.1": "2024-03-16 10:00:00 a", "a.log.2": "x"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)

    assert select("part", tmp_path) == ["a.log.2", "a.log.1", "a.log"]


SPELLINGS = [
    *("%Y-%m-%dT%H:%M:%S.%f+05:30", "%d/%m/%y %I:%M:%S %p", "%A, %d %B %Y %H:%M", "%y%m%d %H%M%S"),
    *("%a %b %e %H:%M:%S %Y", "%-d.%-m.%Y %-H:%M:%S", "%b %e %H:%M:%S", "%m%d %H:%M:%S.%f"),
    *("%Y%m%d%H%M%S", "%H:%M:%S", "%d-%m %H:%M:%S"),
]


@given(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), st.sampled_from(SPELLINGS))
def test_duckdb_reads_a_stamp_as_python_does(when, spelling):
    stamp = whole_stamp(text := when.strftime(spelling))
    order = DateOrder.YMD if spelling.startswith("%y") else DateOrder.DMY

    found = duckdb.execute(f"SELECT {stamp.spelling(order).sql} FROM (SELECT ? stamp)", [text])

    assert found.fetchall() == [(stamp.moment(order),)]
    assert stamp.moment(order).strftime(spelling) == text


def test_a_date_that_could_be_read_otherwise_is_warned_of_and_can_be_settled(select):
    log = ["17/06/09 20:10:40 INFO a", "17/06/09 20:10:41 INFO b"]

    with pytest.warns(relnet.LogWarning, match="as ymd, so that is 9 June 2017; --date-order"):
        assert select("time", log)[0] == datetime(2017, 6, 9, 20, 10, 40)
    assert select("time", log, date_order="dmy")[0] == datetime(2009, 6, 17, 20, 10, 40)


def test_one_line_anywhere_can_show_the_order(select):
    log = ["03/04/2024 10:00:00 a"] * 3_000
    log[1_501] = "03/13/2024 10:00:00 b"

    assert set(select("time::DATE::TEXT", log)) == {"2024-03-04", "2024-03-13"}


def test_a_number_that_changes_daily_is_not_the_year(select):
    log = [f"0811{day:02} 203615 148 INFO a" for day in (9, 10, 11)]

    assert select("time::DATE::TEXT", log) == ["2008-11-09", "2008-11-10", "2008-11-11"]


def test_a_stamp_that_is_no_time_is_warned_of(select):
    with pytest.warns(relnet.LogWarning, match=r"1 of the entries .* '2024-02-30 10:00:00'"):
        times = select("time", [f"2024-02-{day} 10:00:00 a" for day in (28, 29, 30)])

    assert times[1:] == [datetime(2024, 2, 29, 10), None]


def syslog(times):
    return [f"{when:%b %e %T} gate sshd[7]: event {n}" for n, when in enumerate(times)]


@pytest.mark.parametrize("days_ago", [0, 1, 200, 363])
def test_a_log_with_no_year_ends_as_late_as_it_can(select, days_ago):
    last = NOW - timedelta(days=days_ago, minutes=1)
    times = [last - timedelta(days=40 * n) for n in reversed(range(20))]

    assert select("time", syslog(times)) == times
    assert select("time", syslog(times[::-1])) == times


def test_an_entry_written_late_at_new_year_stays_in_the_old_one(select):
    seconds = [-2, 1, -1, 3]
    times = select("time", syslog(datetime(2021, 1, 1) + timedelta(seconds=n) for n in seconds))

    assert [(one - times[1]).total_seconds() + 1 for one in times] == seconds
    assert NOW - timedelta(days=366) < times[-1] <= NOW + timedelta(days=1)


def test_a_leap_day_needs_a_leap_year(select):
    first, _, last = select("time", syslog(datetime(2020, 2, 28) + n * 24 * HOUR for n in range(3)))

    assert (last - first, last.month, last.day) == (48 * HOUR, 3, 1)


def test_a_level_may_be_glued_to_a_date_with_no_year(select):
    when = NOW - HOUR

    assert select("time", [f"{x}{when:%m%d %T}.000000    7 a.go:1] up" for x in "IW"]) == [when] * 2


def test_times_with_no_date_cross_midnight(select):
    with pytest.warns(relnet.LogWarning, match="have no date"):
        times = select("time", ["[23:59:58] a", "[00:00:03] b", "[07:00:00] c"])

    assert [one - times[0] for one in times[1:]] == [5_000 * MS, 7 * HOUR + 2_000 * MS]
    assert abs(NOW - times[-1]) < 25 * HOUR


def test_a_zone_is_applied_only_where_none_is_written(select):
    log = ["2024-01-10 12:00:00 a", "2024-07-10 12:00:00 b", "2024-07-10 12:00:00Z c"]

    assert select("hour(time)", log, timezone="Europe/Berlin") == [11, 10, 12]
    assert select("hour(time)", log, timezone="-03:00") == [15, 15, 12]
    with pytest.raises(relnet.InputError, match="'Berlin' is not a time zone"):
        select("time", log, timezone="Berlin")


@pytest.mark.parametrize("day", [datetime(2024, 10, 26, 22), datetime(2024, 3, 30, 22)])
def test_time_runs_on_evenly_when_the_clocks_change(select, day):
    times = [day + n * HOUR / 6 for n in range(40)]
    local = (one.replace(tzinfo=UTC).astimezone(ZoneInfo("Europe/Berlin")) for one in times)

    assert select("time", [f"{one:%F %T} a" for one in local], timezone="Europe/Berlin") == times


def test_a_date_and_a_time_of_day_may_be_two_fields(select):
    record = {"time": "14:05:09", "msg": "up", "date": "2024-03-17"}

    assert select("time", [json.dumps(record)]) == [WHEN]


def test_positions_rise_through_rotated_parts_and_reversed_text(select, tmp_path):
    times = [NOW - (9 - n) * 24 * HOUR for n in range(9)]
    lines = [f"{line}\n" for line in syslog(times)]
    (folder := tmp_path / "app").mkdir()
    (folder / "app.log").write_text("".join(lines[6:]))
    (folder / "app.log.2").write_text("".join(lines[5:2:-1]))
    (folder / "app.log.10.gz").write_bytes(gzip.compress("".join(lines[:3]).encode()))
    (folder / "app.log.2.xz").write_text("half written")
    (folder / "current").symlink_to("app.log")
    (folder / "empty.log").touch()

    positions, found, names, numbers = zip(
        *select("position, time, part, line", folder), strict=True
    )

    assert (positions, list(found)) == (tuple(range(1, 10)), times)
    assert names[::3] == ("app.log.10.gz", "app.log.2", "app.log")
    assert numbers == (1, 2, 3, 3, 2, 1, 1, 2, 3)
    assert select("text", folder) == [line.strip() for line in lines]


@pytest.mark.parametrize("first", [datetime(2020, 12, 29), NOW - timedelta(days=367)])
def test_parts_with_no_year_stay_together_across_new_year_and_today(select, tmp_path, first):
    (folder := tmp_path / "app").mkdir()
    for n in range(5):
        (folder / f"app.log.{4 - n}").write_text(syslog([first + n * 24 * HOUR])[0])

    names, times = zip(*select("part, time", folder), strict=True)

    assert names == tuple(f"app.log.{4 - n}" for n in range(5))
    assert abs(times[-1] - times[0] - 96 * HOUR) <= 24 * HOUR  # A leap day may come between.
    assert NOW - timedelta(days=367) < times[-1] <= NOW + 24 * HOUR


HOURLY = [f"{WHEN.replace(minute=0, second=0) + n * HOUR:%F %T} hour {n}" for n in range(30)]


@pytest.mark.parametrize(
    ("window", "hours"),
    [
        ({"since": "2024-03-18 17:00"}, [27, 28, 29]),
        ({"until": "2024-03-17T16:00:00Z"}, [0, 1]),
        ({"since": datetime(2024, 3, 18, 19)}, [29]),
        ({"since": "18:00"}, [28, 29]),
        ({"since": "23:00", "until": "01:00"}, [9, 10]),
        ({"since": "Mar 18 18:00", "timezone": "+02:00"}, [28, 29]),
    ],
)
def test_a_window_holds_its_start_and_not_its_end(select, window, hours):
    assert select("position - 1", HOURLY, **window) == hours


@pytest.mark.parametrize("span", ["90m", "1h30m", "1.5 hours ago", timedelta(minutes=90)])
def test_a_span_counts_back_from_now(select, span):
    log = [f"{NOW - n * HOUR:%F %T} {n}" for n in (3, 2, 1, 0)]

    assert select("position", log, since=span) == [3, 4]


def test_an_empty_window_or_a_bad_one_says_why(select):
    with pytest.warns(relnet.LogWarning, match=r"runs from 2024-03-17 14:00:00 .* --timezone"):
        assert select("text", HOURLY, since="15m") == []
    with pytest.warns(relnet.LogWarning, match="leave out the entries with no time: 1"):
        assert len(select("text", ["A title", *HOURLY], since="2024-01-01")) == 30
    with pytest.raises(relnet.InputError, match=r"--since takes a time .* got 'lately'"):
        select("text", HOURLY, since="lately")
    with pytest.raises(relnet.InputError, match="--until must come after --since"):
        select("text", HOURLY, since="1h", until="2h")
