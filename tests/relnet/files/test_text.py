"""The one reader: every command takes the same bytes for the same text."""

import bz2
import gzip
import io
import lzma
import random
import tarfile

import pytest
import xopen
from hypothesis import given
from hypothesis import strategies as st

import relnet
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.errors import InputError, LimitError
from relnet.files import text
from relnet.files.following import Follower
from relnet.files.roots import root_at
from relnet.files.text import LineDecoder, read_text
from tests.helpers.histories import held_text
from tests.helpers.support import RECURRENT_STORE

LOG = "".join(f"2024-03-17 10:00:{n:02} Zoë did step {n}\n" for n in range(30))


def zstd(data):
    with xopen.xopen(packed := io.BytesIO(), "wb", format="zst", threads=0) as file:
        file.write(data)
    return packed.getvalue()


def followed(path):
    return held_text(Follower(root_at(path.parent), path.name))


def queried(path):
    return "".join(f"{one}\n" for (one,) in relnet.query(path, "SELECT text FROM entries").rows)


each_reader = pytest.mark.parametrize("read", [read_text, followed, queried])
each_compression = pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lzma.compress, zstd], ids=["gz", "bz2", "xz", "zst"]
)


@each_reader
@each_compression
def test_compression_is_known_by_content_and_streams_may_be_joined(tmp_path, read, compress):
    (path := tmp_path / "a.log").write_bytes(compress(LOG.encode()) * 2)
    (plain := tmp_path / "plain.gz").write_text(LOG)

    assert (read(path), read(plain)) == (LOG * 2, LOG)


@each_compression
def test_a_cut_off_file_is_refused_unless_it_is_being_followed(tmp_path, compress):
    (path := tmp_path / "a.log").write_bytes((data := compress(LOG.encode()))[:-20])
    follower = Follower(root_at(tmp_path), "a.log")

    for read in (read_text, queried):
        with pytest.raises(InputError, match=r"a\.log is a damaged or cut-off"):
            read(path)
    held_text(follower)
    for whole in (data, data * 2):
        with path.open("ab") as file:
            file.write(whole[path.stat().st_size :])
        seen = held_text(follower)
    assert seen == LOG * 2


@each_reader
@pytest.mark.filterwarnings(r"ignore:.*a\.log.31. bytes that are not UTF-8")
def test_bad_bytes_and_nuls_stop_nothing(tmp_path, read):
    last = b"2024-03-17 10:00:59 caf\xe9 \0open\n"
    (path := tmp_path / "a.log").write_bytes(b"\0" * 50_000 + LOG.encode() + last + b"\0" * 99)

    assert read(path) == f"{LOG}2024-03-17 10:00:59 caf\ufffd open\n"


def test_replaced_bytes_are_warned_of_by_line(tmp_path, caplog):
    (path := tmp_path / "a.log").write_bytes(b"fine\ncaf\xe9\n")

    read_text(path)

    assert "a.log:2: bytes that are not UTF-8" in caplog.text
    with pytest.warns(relnet.LogWarning, match=r"a\.log:2: bytes that are not UTF-8"):
        queried(path)


def as_tar():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("a.log")).size = len(LOG.encode())
        archive.addfile(member, io.BytesIO(LOG.encode()))
    return packed.getvalue()


@each_reader
@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (LOG.encode("utf-16"), "UTF-16"),
        (LOG.encode("utf-16-be"), "UTF-16"),
        (random.Random(0).randbytes(5_000), "not UTF-8 text; it is a binary file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(999), "an image"),
        (gzip.compress(as_tar(), mtime=0), "a tar archive"),
    ],
    ids=["UTF-16", "with no mark", "random", "image", "tar"],
)
def test_what_is_no_text_is_refused_by_name(tmp_path, read, data, kind):
    (path := tmp_path / "a.log").write_bytes(data)

    with pytest.raises(InputError, match=rf"a\.log'? is {kind}"):
        read(path)


@each_reader
def test_an_endless_line_is_refused_before_it_is_read(tmp_path, read, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 2**20)
    (path := tmp_path / "a.log").write_bytes(b"first\n" + b"word " * 2**20)

    with pytest.raises(LimitError, match=r"a\.log'?:2: the line is over 1 MiB"):
        read(path)


def test_so_is_one_within_a_record():
    model = relnet.load(RECURRENT_STORE, "demo-where")

    with pytest.raises(LimitError, match="a line of the context is over 64 MiB"):
        model.ask("word " * 2**24, "Where is Ada?")


@given(st.lists(st.sampled_from([b"ab", b"\n", b"\r\n", b"\0", "é".encode(), b"\xff"])), st.data())
def test_the_text_does_not_depend_on_how_the_bytes_come(pieces, data):
    whole = LOG.encode() * 9 + b"".join(pieces)
    cut = data.draw(st.integers(len(whole) - len(b"".join(pieces)), len(whole)))
    decoder = LineDecoder("a.log")

    found = decoder.add(whole[:cut]) + decoder.add(whole[cut:]) + decoder.finish()

    assert found == whole.replace(b"\0", b"").decode(errors="replace")


@pytest.mark.parametrize(("suffix", "compress"), [("xz", lzma.compress), ("zst", zstd)])
def test_a_file_of_labels_may_be_compressed_too_but_stays_strict(tmp_path, suffix, compress):
    rows = "context,question,answer\n" + "".join(f"Zoë is in {n}.,Where?,{n}\n" for n in range(20))
    (path := tmp_path / f"train.csv.{suffix}").write_bytes(compress(rows.encode()))

    assert len(read_source(path, "records", RecordParser())) == 20
    path.write_bytes(compress(rows.encode("latin-1")))
    with pytest.raises(InputError, match=":2: not UTF-8"):
        read_source(path, "records", RecordParser())
