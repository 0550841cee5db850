"""Keeping a log's text as its parts grow, are renamed, compressed and deleted."""

import gzip
import lzma
import os
import random
import shutil
import time
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relnet.errors import InputError, LimitError, StoreError
from relnet.files import cursor, following, listing
from relnet.files.following import Follower, NoSuchHistory
from relnet.files.listing import parts_of
from relnet.files.paths import data_path
from relnet.files.roots import check_name, root_at
from relnet.files.rotation import arranged
from tests.helpers.histories import append, held_text, logins

UUID = "-0b5f1c1e-7a52-4c56-9d0a-3f2f6f1d9e1"


@pytest.mark.parametrize(
    "names",
    [
        "app.log.10.gz app.log.2.gz app.log.1 app.log",
        "syslog.2.xz syslog.1 syslog",
        "app.log-20261130.gz app.log-20261201 app.log",
        "app.log-2026120109 app.log-2026120110 app.log",
        "app.log.2026-11-30 app.log.2026-12-01 app.log",
        "app-2026-11-30.log.gz app-2026-12-01.log app.log",
        "app.2.log app.1.log app.log",
        "app.log.2 app.log.1",
        "0.log.20261231-090000.gz 0.log.20261231-100000 0.log 1.log 9.log 10.log",
        f"1767171600{UUID}f.log.gz 1767171900{UUID}0.log.gz",
        "part.1.log part.2.log",
        "2026/12/30/23.log 2026/12/31/00.log",
    ],
)
def test_parts_are_ordered_from_the_oldest(names):
    shuffled = random.Random(0).sample(names.split(), len(names.split()))

    assert [one.name for one in arranged(shuffled)] == names.split()


def test_each_entry_counts_once_beside_links_and_copies(tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "a.log.1").write_text(logins(0, 5))
    (folder / "a.log").write_text(logins(5, 9))
    (folder / "a.log.1.gz").write_bytes(gzip.compress(logins(0, 5).encode())[:40])
    for copy in ("a.log.1.tmp", "a.log.1.gz.tmp", "a.log.tmp"):
        shutil.copy(folder / "a.log.1", folder / copy)
    (folder / "0-latest").symlink_to("a.log")
    os.link(folder / "a.log.1", folder / "hard")

    assert (
        sorted(held_text(Follower(root_at(tmp_path), "app")).splitlines())
        == logins(0, 9).splitlines()
    )


@pytest.mark.parametrize("name", ["app", "app/a.log"])
@pytest.mark.parametrize("way", ["create", "copytruncate", "hole"])
def test_every_step_of_a_rotation_keeps_each_line_once_and_what_was_read(tmp_path, name, way):
    (folder := tmp_path / "app").mkdir()
    (live := folder / "a.log").write_text(logins(0, 200))
    first, follower = folder / "a.log.1", Follower(root_at(tmp_path), name)
    held_text(follower)
    (text,) = follower.held

    def has(end):
        return held_text(follower, is_thorough=False) == logins(0, end) and text in follower.held

    append(live, logins(200, 201))
    if way == "create":
        live.rename(first)
        assert has(201)
        live.touch()
    else:
        first.write_bytes(live.read_bytes()[:5_000])
        assert has(201)
        shutil.copy(live, first)
        assert has(201)
        live.write_bytes(b"\0" * live.stat().st_size * (way == "hole"))
    assert has(201)
    append(live, logins(201, 900))
    (packed := folder / "a.log.1.gz").write_bytes(gzip.compress(first.read_bytes()))
    assert has(900)
    first.unlink()
    assert has(900)
    packed.rename(folder / "a.log.2.gz")
    assert (has(900), text.name) == (True, "a.log.2.gz")
    (folder / "a.log.2.gz").unlink()
    assert held_text(follower) == logins(201, 900)


def test_lines_that_came_just_before_a_part_was_compressed_are_read(tmp_path):
    (tmp_path / "a.log").write_text(logins(0, 5) + logins(5, 6)[:9])
    held_text(follower := Follower(root_at(tmp_path), "a.log"))

    (tmp_path / "a.log.1.xz").write_bytes(lzma.compress(logins(0, 7).encode()))
    (tmp_path / "a.log").write_text(logins(7, 30))

    assert held_text(follower) == logins(0, 30)


@pytest.mark.parametrize("more", ["", logins(900, 901)], ids=["same size", "grown"])
def test_a_part_that_is_rewritten_in_the_middle_is_read_again(tmp_path, monkeypatch, more):
    monkeypatch.setattr(cursor, "BLOCK_BYTES", 1_000)
    (path := tmp_path / "a.log").write_text(logins(0, 900))
    held_text(follower := Follower(root_at(tmp_path), "a.log"))

    path.write_text(changed := logins(0, 900).replace("u450", "u999") + more)
    os.utime(path, (1, 1))

    assert held_text(follower) == changed


def test_only_the_live_files_hold_back_a_line_that_has_not_ended(tmp_path):
    (folder := tmp_path / "app").mkdir()
    for name in ("0001.log", "0002.log", "a.log.1", "a.log", "b.log", "web1.log", "web2.log"):
        (folder / name).write_text(f"in {name}\nend of {name}")
        os.utime(folder / name, (time.time() - 10,) * 2)

    lines = held_text(Follower(root_at(tmp_path), "app")).splitlines()

    assert [one for one in lines if "end" in one] == ["end of 0001.log", "end of a.log.1"]


@pytest.mark.parametrize(("rest", "last"), [("0\n", "user u260"), ("", "user u26")])
def test_a_line_that_is_on_its_way_during_a_rotation_waits(tmp_path, monkeypatch, rest, last):
    (tmp_path / "a.log.1").write_text("user u259\nuser u26")
    for other in ("a.log", "b.log", "c.log"):
        (tmp_path / other).touch()
        os.utime(tmp_path / other, (1, 1))
    follower = Follower(root_at(tmp_path.parent), tmp_path.name)
    assert held_text(follower) == "user u259\n"

    append(tmp_path / "a.log.1", rest)
    monkeypatch.setattr(following, "_QUIET_SECONDS", 0)

    assert held_text(follower, is_thorough=False) == f"user u259\n{last}\n"


@pytest.mark.parametrize("part", ["a.log.1.gz", "b.log.gz"])
def test_a_cut_off_part_is_named(tmp_path, part):
    (tmp_path / "a.log").write_text(logins(900, 901))
    (tmp_path / part).write_bytes(gzip.compress(logins(0, 900).encode())[:-100])
    os.utime(tmp_path / part, (1, 1))

    with pytest.raises(InputError, match=f"{part}' is a damaged or cut-off"):
        held_text(Follower(root_at(tmp_path.parent), tmp_path.name))


@pytest.fixture
def counted(bucket, monkeypatch):
    """A follower of a prefix, and the requests that it has made."""
    monkeypatch.setattr(listing, "_PAGE", 10)
    monkeypatch.setattr(listing, "_BEFORE_END", 3)
    place, calls = data_path(f"{bucket}/logs"), []
    for n in range(0, 120, 2):
        (place / f"app/{n:03}.log").write_bytes(logins(n, n + 1).encode())
    held_text(follower := Follower(root := root_at(place), "app"))
    for name in ("read", "listed"):
        plain = getattr(root, name)
        monkeypatch.setattr(root, name, lambda *own, plain=plain: calls.append(own) or plain(*own))
    return place, follower, calls


def test_a_look_at_s3_lists_two_pages_and_reads_only_what_is_new(counted):
    place, follower, calls = counted
    held_text(follower, is_thorough=False)
    assert [most for _, most, _ in calls] == [10, 10]

    for n in (117, *range(120, 150), 21):
        (place / f"app/{n:03}.log").write_bytes(logins(n, n + 1).encode())
    (place / "app/040.log").unlink()
    soon = held_text(follower, is_thorough=False)
    later = [held_text(follower, is_thorough=False) for _ in range(10)][-1]

    assert logins(116, 119) + logins(120, 150) in soon
    assert ("u21\n" in later, "u40\n" in later) == (True, False)
    assert sum(not isinstance(one[0], str) for one in calls) == 32


def test_only_what_is_new_is_read_and_a_fault_loses_nothing(bucket, monkeypatch):
    root, path, sizes = root_at(data_path(bucket)), data_path(bucket) / "app.log", []
    path.write_bytes(logins(0, 990).encode())
    follower, plain_read = Follower(root, "app.log"), root.read
    held_text(follower)

    def failing_once(file, start, end):
        sizes.append(end - start)
        if len(sizes) == 3:
            raise StoreError("down")
        return plain_read(file, start, end)

    monkeypatch.setattr(root, "read", failing_once)
    path.write_bytes(logins(0, 1_000).encode())
    with pytest.raises(StoreError):
        held_text(follower)

    assert held_text(follower, is_thorough=False) == logins(0, 1_000)
    assert sum(sizes) < len(logins(0, 1_000)) / 3


def test_an_idle_folder_is_not_listed_again_but_an_append_shows(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_IDLE_SHARE", 1e-9)
    (folder := tmp_path / "app").mkdir()
    for n in range(100):
        (folder / f"{n}.log").write_text(logins(n, n + 1))
        os.utime(folder / f"{n}.log", (n, n))
    os.utime(folder, (1, 1))
    held_text(follower := Follower(root := root_at(tmp_path), "app"))
    monkeypatch.setattr(root, "files", None)

    append(folder / "99.log", logins(100, 101))

    assert held_text(follower, is_thorough=False) == logins(0, 101)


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
        patch.setattr(cursor, "_READ_BYTES", 97)
        patch.setattr(cursor, "_PIECE_BYTES", 7)
        for size in [*sizes, len(data)]:
            append(path, data[:size])
            data, seen = data[size:], held_text(follower)
            assert text.startswith(seen)
            assert seen[-1:] in "\n"

    assert seen == text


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
        held_text(Follower(root_at(tmp_path), "log"))


def test_a_bad_byte_is_replaced(tmp_path):
    (tmp_path / "log").write_bytes(b"caf\xe9\n")

    assert held_text(Follower(root_at(tmp_path), "log")) == "caf\ufffd\n"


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

    for name in ("file", "folder", "folder/secret", "loop", "pipe", "none"):
        with pytest.raises(NoSuchHistory):
            held_text(Follower(root, f"app/{name}"))
    for name in ("file", "folder"):
        (inside / name).rename(inside / f".{name}")
    assert [part.name for part in parts_of(root, "app")] == ["own"]
    (inside / ".file").rename(inside / "file")
    with pytest.raises(InputError, match="'app/file' is a link"):
        parts_of(root, "app")
