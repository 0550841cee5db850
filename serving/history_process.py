"""The process that holds one history for one model, follows it, and answers the workers about it.

It reads a `HistoryJob` from standard input, and writes a line of `HistoryStatus` after each look at
the log. It ends when standard input does.
"""

import contextlib
import gc
import os
import sys
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from relnet.answering.history import Busy, EmptyHistory, History
from relnet.answering.prediction import Reply
from relnet.answering.predictor import Predictor
from relnet.errors import InputError, LimitError, StoreError
from relnet.files.following import NoSuchHistory, Rewritten
from relnet.files.histories import root_at
from relnet.files.paths import data_path
from relnet.registry.archive import Archive
from serving.calls import taking_calls
from serving.errors import (
    HistoryNotReady,
    TooLarge,
    UnknownHistory,
    UnreadableHistory,
    as_request_error,
)
from serving.protocol import HistoryJob, HistoryStatus

_PATIENCE_SECONDS = 2  # That questions wait for indexing, before they get a 503.
_ROTATION_SECONDS = 2  # For which a file may be missing, between its renaming and the new one.


def main() -> None:
    job = msgspec.json.decode(sys.stdin.readline(), type=HistoryJob)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    try:
        predictor = Predictor(Archive.unpack(Path(job.archive).read_bytes()))
    except FileNotFoundError:  # A later version has taken its place.
        os._exit(0)
    history = History(predictor.prepare, root_at(data_path(job.root)), job.name)
    with taking_calls(Path(job.address), partial(_answer, history)):
        for status in _follow(history, job.poll_seconds):
            with contextlib.suppress(BrokenPipeError):
                os.write(sys.stdout.fileno(), msgspec.json.encode(status) + b"\n")
        threading.Event().wait()  # It answers on, until the supervisor has no more use for it.


def _follow(history: History, poll_seconds: float) -> Iterator[HistoryStatus]:
    is_loaded, last_found = False, time.monotonic()
    while True:
        fault = None
        try:
            if not is_loaded:
                _load(history)
                is_loaded = True
            # A long one is read again by a new process, which shares no lock or memory with this.
            history.refresh() if history.is_short else history.catch_up()
            last_found = time.monotonic()
        except Rewritten:
            yield HistoryStatus(read_at=history.read_at, is_outdated=True)
            return
        except StoreError as error:
            fault = str(error)
        except InputError as error:
            is_missing = isinstance(error, NoSuchHistory)
            if not is_missing or time.monotonic() - last_found > _ROTATION_SECONDS:
                other = TooLarge if isinstance(error, LimitError) else UnreadableHistory
                kind = UnknownHistory if is_missing else other
                yield HistoryStatus(error=(kind.__name__, str(error)))
                return
        yield HistoryStatus(read_at=history.read_at, fault=fault)
        time.sleep(poll_seconds)


def _load(history: History) -> None:
    """Python's collector would search the log's millions of objects again and again."""
    gc.disable()
    try:
        history.refresh()
        history.warm_up()
        gc.freeze()
    finally:
        gc.enable()


def _answer(history: History, question: str, **options: Any) -> Reply:
    try:
        return history.ask(question, **options, patience=_PATIENCE_SECONDS).reply()
    except (Busy, EmptyHistory) as error:
        raise HistoryNotReady(f"{error}; retry") from None
    except InputError as error:
        raise as_request_error(error) from None


def _end_with_supervisor() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
