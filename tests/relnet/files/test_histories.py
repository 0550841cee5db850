"""Following a log as it grows, on disk and on S3."""

import gzip
import os
import random
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relnet
from benchmarks import made_up_logs
from relnet.answering import history
from relnet.errors import InputError, LimitError, StoreError
from relnet.files import following
from relnet.files.following import Follower, NoSuchHistory, Rewritten
from relnet.files.histories import check_name, parts_of, root_at
from relnet.files.paths import data_path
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


def read(follower):
    return "".join(lines.text for lines in follower.new_lines())


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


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


def test_only_what_is_new_is_read_and_a_fault_loses_nothing(place, monkeypatch):
    root, path, sizes = root_at(place), place / "app.log", []
    path.write_bytes("".join(LINES[:590]).encode())
    follower, plain_read = Follower(root, "app.log"), root.read
    assert read(follower) == "".join(LINES[:590])

    def failing_once(name, start, end):
        sizes.append(end - start)
        if len(sizes) == 2:
            raise StoreError("down")
        return plain_read(name, start, end)

    monkeypatch.setattr(root, "read", failing_once)
    assert (read(follower), sizes) == ("", [])
    path.write_bytes("".join(LINES).encode())
    with pytest.raises(StoreError):
        read(follower)

    assert read(follower) == "".join(LINES[590:])
    assert sum(sizes) < len("".join(LINES)) / 3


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


@pytest.mark.parametrize("change", ["late part", "lost part", "earlier part grows", "rotation"])
def test_a_change_before_the_end_is_noticed_but_a_touch_is_none(tmp_path, change):
    (folder := tmp_path / "app").mkdir()
    for name in "bc":
        (folder / name).write_text("".join(LINES[:200]))
    read(follower := Follower(root_at(tmp_path), "app"))
    os.utime(folder / "b", (0, 0))
    (folder / "d").touch()
    (folder / "b.gz").write_bytes(gzip.compress(LINES[0].encode()))  # It is being compressed.
    assert read(follower) == ""

    match change:
        case "late part":
            (folder / "a").write_text(LINES[0])
        case "lost part":
            (folder / "b").unlink()
        case "earlier part grows":
            append(folder / "b", LINES[0].encode())
        case "rotation":  # To a file that differs only in the middle.
            (folder / "c").rename(tmp_path / "old")
            (folder / "c").write_text("".join([*LINES[:100], LINES[100].lower(), *LINES[101:]]))

    with pytest.raises(Rewritten):
        read(follower)


@settings(max_examples=40)
@given(st.lists(st.integers(0, 400), max_size=6), st.sampled_from(["plain", "stream", "streams"]))
def test_however_a_file_grows_only_whole_lines_are_given(tmp_path_factory, sizes, packing):
    path, text = tmp_path_factory.mktemp("log") / "log", "Zoë sah 東京.\r\n\n" * 60
    data, packer = text.encode("utf-8-sig"), zlib.compressobj(wbits=31)
    if packing == "stream":
        lines = data.splitlines(keepends=True)
        data = b"".join(packer.compress(one) + packer.flush(zlib.Z_SYNC_FLUSH) for one in lines)
    elif packing == "streams":
        data = b"".join(map(gzip.compress, data.splitlines(keepends=True)))
    follower, seen = Follower(root_at(path.parent), "log"), ""

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(following, "_READ_BYTES", 97)
        patch.setattr(following, "_PIECE_BYTES", 7)
        for size in [*sizes, len(data)]:
            append(path, data[:size])
            data, seen = data[size:], seen + read(follower)
            assert text.startswith(seen)
            assert seen[-1:] in "\n"

    assert seen == text


@pytest.mark.parametrize("system", made_up_logs.SYSTEMS)
def test_a_long_log_that_grows_gives_the_answers_of_the_whole(system, model, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_SHORT_BYTES", 500)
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
            assert without_places(log.ask(question, explain=True).reply()) == expected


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


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ("a line\n".encode("utf-16"), InputError, "not UTF-8"),
        (gzip.compress(b"a line\n")[:10] + b"\xff" * 20, InputError, "damaged"),
        (gzip.compress(b"a" * 2**26), LimitError, "bomb"),
    ],
    ids=["UTF-16", "damaged", "bomb"],
)
def test_a_part_that_is_not_text_is_refused(tmp_path, data, error, message):
    (tmp_path / "log").write_bytes(data)

    with pytest.raises(error, match=message):
        read(Follower(root_at(tmp_path), "log"))


def test_a_bad_byte_is_replaced(tmp_path):
    (tmp_path / "log").write_bytes(b"caf\xe9\n")

    assert read(Follower(root_at(tmp_path), "log")) == "caf\ufffd\n"


@pytest.mark.parametrize(
    "name",
    ["", "/etc", "..", "a/../..", ".", ".env", "a//b", "a\\b", "a\0", "\ud800", "a" * 999, 7],
)
def test_a_name_that_could_lead_elsewhere_is_refused(name):
    with pytest.raises(InputError, match="within the folder"):
        check_name(name)


def test_no_link_leads_out_and_only_files_are_read(tmp_path):
    (inside := tmp_path / "logs/app").mkdir(parents=True)
    (tmp_path / "private").mkdir()
    (tmp_path / "private/secret").write_text("secret\n")
    (inside / "own").write_text("own\n")
    for name, target in [("file", "../../private/secret"), ("folder", "../../private")]:
        (inside / name).symlink_to(target)
    (inside / "loop").symlink_to("loop")
    (inside / "same").symlink_to("own")
    os.mkfifo(inside / "pipe")
    root = root_at(inside.parent)

    assert [part.path for part in parts_of(root, "app")] == ["app/own", "app/same"]
    for name in ("file", "folder", "folder/secret", "loop", "pipe", "none"):
        with pytest.raises(NoSuchHistory):
            read(Follower(root, f"app/{name}"))
    assert root.read("app/folder/secret", 0, 9) == b""
