"""Where entries start and end, and what is taken off them."""

import json
from datetime import datetime

import pytest

import relnet
from relnet.text.entries import Entries
from tests.helpers.support import make_query

TRACE = [
    "Traceback (most recent call last):",
    '  File "a.py", line 7, in run',
    "",
    "Caused by: the token expired at 2020-01-01 10:00:00",
    "java.lang.IllegalArgumentException: 2020-01-01 10:00:00",
    "Error at 2020-01-01 10:00:00 in job 7",
    "PATH=/bin LANG=C",
    "Date: Wed, 01 Jan 2020 10:00:00 GMT",
]


def stamped(number):
    return f"2024-03-17 10:{number // 60:02}:{number % 60:02} INFO step {number} done"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_entry_keeps_its_further_lines(select, end):
    lines = ["", "A title", stamped(0), *TRACE, " ", "", stamped(1), stamped(2), ""]

    assert select("line, text", end.join(lines)) == [
        (2, "A title"),
        (3, "\n".join([stamped(0), *TRACE])),
        (14, stamped(1)),
        (15, stamped(2)),
    ]


@pytest.mark.usefixtures("small_blocks")
def test_entries_are_whole_and_in_order_across_blocks(select):
    entries = ["\n".join([stamped(n), *TRACE[: n % 6]]).rstrip() for n in range(120)]
    entries[50] += "\n    at a.b(C.java:1)" * 200
    starts = [1 + "\n".join([*entries[:n], ""]).count("\n") for n in range(120)]

    assert select("line, text", entries) == list(zip(starts, entries, strict=True))


def test_a_log_that_is_indented_as_a_whole_is_split_alike(select):
    log = [f"    {line}" for line in (stamped(0), *TRACE[:2], stamped(1))]

    assert select("line, second(time)", log) == [(1, 0), (4, 1)]


def test_a_log_that_is_nearly_all_traces_is_still_a_log(select):
    trace = [f"#{n} /a.php(1): f()" for n in range(40)]

    assert select("second(time)", [stamped(0), *trace, stamped(1), *trace]) == [0, 1]


@pytest.mark.parametrize(
    "heads",
    [
        [" INFO 2024-03-17", " WARN 2024-03-17", "ERROR 2024-03-17"],
        ["    INFO 2024-03-17", "    INFO 2024-03-17", "CRITICAL 2024-03-17"],
        ["31 Mar 2024", "31 Mar 2024", " 1 Apr 2024"],
    ],
)
def test_a_head_may_be_aligned_right(select, heads):
    log = [f"{head} 10:00:0{n} up" for n, head in enumerate(heads)]

    assert select("second(time)", log) == [0, 1, 2]


@pytest.mark.parametrize(
    "rare",
    [
        '{"level":"error","ts":"2024-03-17T10:59:59Z"}',
        'level=error ts=2024-03-17T10:59:59Z msg="no disk"',
        '192.0.2.7 - - [17/Mar/2024:10:59:59 +0000] "GET / HTTP/1.1" 200',
        "E0317 10:59:59.000001 7 a.go:1] no disk",
        "ERROR [Reference Reaper for the pool] 2024-03-17 10:59:59 no disk",
    ],
)
def test_one_line_of_another_program_is_an_entry(select, rare):
    log = list(map(stamped, range(3_000)))
    log[1_234] = rare

    assert select("text, minute(time)", log)[1_234] == (rare, 59)


def test_blank_lines_within_an_entry_stay(select):
    entry = stamped(0) + "\n " * 200_000 + "\nend"

    assert select("text", [entry, " ", stamped(1)]) == [entry, stamped(1)]


def test_colour_codes_go(select):
    log = [f"\x1b[32m{stamped(0)}\x1b[0m \x1b]0;title\x07#033[1mok", r'{"msg":"\u001b[1mup"}']

    assert select("text", log) == [f"{stamped(0)} ok", '{"msg":"up"}']


def docker(number, text, stream="stdout", *, partial=False):
    time = f"2024-03-17T11:00:{number:02}.5Z"
    return json.dumps({"log": text + "\n" * (not partial), "stream": stream, "time": time})


def cri(number, text, stream="stdout", *, partial=False):
    return f"2024-03-17T12:00:{number:02}.5+01:00 {stream} {'P' if partial else 'F'} {text}"


@pytest.mark.parametrize("wrap", [docker, cri])
def test_a_runtimes_wrapping_goes_and_its_partial_lines_are_joined(select, wrap):
    log = [
        wrap(0, '{"msg": "a long', partial=True),
        wrap(1, stamped(7), "stderr"),
        wrap(2, " one", partial=True),
        wrap(3, '", "n": 1}'),
        wrap(4, f"\x1b[31m{stamped(8)}", "stderr"),
        *(wrap(5, line, "stderr") for line in TRACE),
        wrap(6, stamped(9), partial=True),
    ]

    assert select("line, second(time), hour(time), text, fields", log) == [
        (
            1,
            0,
            11,
            '{"msg": "a long one", "n": 1}',
            {"msg": "a long one", "n": 1, "stream": "stdout"},
        ),
        (2, 1, 11, stamped(7), {"stream": "stderr"}),
        (5, 4, 11, "\n".join([stamped(8), *TRACE]), {"stream": "stderr"}),
        (14, 6, 11, stamped(9), {"stream": "stdout"}),
    ]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("wrap", [docker, cri])
def test_wrapped_lines_with_no_times_of_their_own_are_each_an_entry(select, wrap):
    texts = ["GET /a 200", "starting up", "GET /b 500", "  at a.b"] * 12
    log = [x for n, t in enumerate(texts) for x in (wrap(n, t[:4], partial=True), wrap(n, t[4:]))]

    assert select("text", log) == ["GET /a 200", "starting up", "GET /b 500\n  at a.b"] * 12


@pytest.mark.parametrize("wrap", [docker, cri])
def test_a_line_from_another_stream_or_from_much_later_starts_an_entry(select, wrap):
    log = [
        *(wrap(0, stamped(0)), wrap(0, "panic: boom", "stderr"), wrap(1, "main.go:1", "stderr")),
        *(wrap(2, stamped(2)), wrap(30, "Killed")),
    ]

    assert select("text", log) == [stamped(0), "panic: boom\nmain.go:1", stamped(2), "Killed"]


def test_a_shippers_object_with_more_fields_stays_whole(select):
    record = {"log": "up", "stream": "stdout", "time": "2024-03-17T11:00:00Z", "pod": "web-1"}

    assert select("fields", [json.dumps(record)] * 2) == [record] * 2


def test_folds_count_their_repeats(select):
    failed = "Mar 17 10:00:00 gate sshd[7]: Failed password for root"
    log = [
        failed,
        "Mar 17 10:00:01 db cron[9]: job done",
        "Mar 17 10:00:02 gate last message repeated 4 times",
        "Mar 17 10:00:03 gate syslogd: last message repeated 2 times",
        "Mar 17 10:00:04 gate sshd[7]: message repeated 3 times: [ Failed password for root]",
        "Mar 17 10:00:05 gate sshd[7]: Invalid user message repeated 99 times: [ x]",
        "Mar 17 10:00:06 gate sshd[7]: Invalid user last message repeated 99 times",
    ]

    texts, repeats, seconds = zip(*select("text, repeats, second(time)", log), strict=True)

    assert texts == (*log[:2], failed, failed, *log[4:])
    assert (repeats, seconds) == ((1, 1, 4, 2, 3, 1, 1), tuple(range(7)))


@pytest.mark.usefixtures("small_blocks")
def test_a_fold_finds_its_message_in_the_block_before(select):
    log = [
        "Mar 17 10:00:00 gate a: up",
        *["Mar 17 10:00:02 gate last message repeated 2 times"] * 50,
    ]

    assert select("text, repeats", log) == [(log[0], 1), *[(log[0], 2)] * 50]


RELEASE = "foo (1.{0}-1) unstable; urgency=low\n\n  * Fix {0}.\n\n -- Ada <a@b.org>  {1}\n"
COMMIT = "commit {0}a3f9c1\nAuthor: Ada <a@b.org>\nDate:   {1}\n\n    Fix {0}\n"
RUN = "Start-Date: {1}\nCommandline: apt install foo{0}\nEnd-Date: {1}\n"


@pytest.mark.parametrize(
    ("entry", "spelling"),
    [(RELEASE, "%a, %d %b %Y %T +0000"), (COMMIT, "%a %b %e %T %Y +0000"), (RUN, "%F  %T")],
    ids=["changelog", "commits", "runs"],
)
def test_a_text_of_paragraphs_is_split_as_a_model_splits_it(select, entry, spelling):
    times = [datetime(2024, month, 5, 10) for month in range(1, 6)]
    entries = [entry.format(n, f"{when:{spelling}}") for n, when in enumerate(times)]
    text = "\n".join(reversed(entries))

    assert select("text, time", text) == [
        (e.strip(), t) for e, t in zip(entries, times, strict=True)
    ]
    assert Entries.of(story := make_query(text, "Who?").story).count(len(story)) == len(entries)


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        (
            "Ada left at 10:30. Dr. Lee\ncame in. He sat.",
            ["Ada left at 10:30.", "Dr. Lee\ncame in.", "He sat."],
        ),
        (
            "Ada: at 10:30?\nor later\nBo: Yes. Good.",
            ["Ada: at 10:30?\nor later", "Bo: Yes. Good."],
        ),
        ("disk full. retrying\n  sda\nok now", ["disk full. retrying\n  sda", "ok now"]),
        ("[    0.52] usb up\n[    1.07] eth0 up", ["[    0.52] usb up", "[    1.07] eth0 up"]),
        (" \n\n", []),
        ("", []),
    ],
    ids=["prose", "chat", "log", "uptime", "blank", "empty"],
)
def test_a_text_with_no_times_has_entries_too(select, text, entries):
    assert select("text, time", text) == [(one, None) for one in entries]


@pytest.mark.parametrize("count", [2, 5, 200])
def test_sentences_that_start_with_an_id_are_an_entry_each(select, count):
    log = [f"ORD-{number} was quoted at $0.25." for number in range(count)]

    assert select("text", log) == log


def test_a_user_can_say_how_entries_start(select):
    log = [stamped(0), "more", stamped(1)]

    assert select("second(time)", log, entry_start="^") == [0, None, 1]
    assert select("line", log, entry_start="more") == [1, 2]
    with pytest.raises(relnet.InputError, match="no regular expression"):
        select("text", log, entry_start="(")
