"""Asking for columns of a log that a test has just written. Any unexpected warning fails it."""

import warnings

import pytest

import relnet


@pytest.fixture
def select(tmp_path):
    """Return one column as a list of values, or several as a list of rows."""

    def run(columns, log, **options):
        if isinstance(log, list):
            log = "".join(f"{line}\n" for line in log)
        if isinstance(log, str | bytes):
            (path := tmp_path / "a.log").write_bytes(log.encode() if isinstance(log, str) else log)
            log = path
        found = relnet.query(log, f"SELECT {columns} FROM entries", **options)
        return found.rows if len(found.columns) > 1 else [value for (value,) in found.rows]

    return run


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", relnet.LogWarning)
        yield


@pytest.fixture
def small_blocks(monkeypatch):
    """Entries, rows and partial lines then cross from one block to the next."""
    monkeypatch.setattr("relnet.files.text.PIECE_BYTES", 700)
