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
from pathlib import Path
from typing import Any

import msgspec

from relnet.answering.held_log import Busy, Rewritten
from relnet.answering.history import History
from relnet.answering.prediction import Reply
from relnet.answering.predictor import Predictor
from relnet.answering.windows import Bounds
from relnet.errors import InputError, LimitError, StoreError
from relnet.files.following import NoSuchHistory, UnreadablePart
from relnet.files.paths import data_path
from relnet.files.roots import root_at
from relnet.logs.config import LogConfig
from relnet.registry.archive import Archive
from serving.calls import taking_calls
from serving.errors import (
    HistoryNotReady,
    RequestError,
    TooLarge,
    UnknownHistory,
    UnreadableHistory,
    as_request_error,
)
from serving.protocol import HistoryJob, HistoryStatus

_PATIENCE_SECONDS = 2  # That questions wait for reading or indexing, before they get a 503.
_ROTATION_SECONDS = 2  # For which a log may be missing, between a renaming and the new file.
_AWAKE_SECONDS = 60  # After a question. The log is then left alone until the next one.


def main() -> None:
    job = msgspec.json.decode(sys.stdin.readline(), type=HistoryJob)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    try:
        predictor = Predictor(Archive.unpack(Path(job.archive).read_bytes()))
    except FileNotFoundError:  # A later version has taken its place.
        os._exit(0)
    keeper = Keeper(predictor, job)
    with taking_calls(Path(job.address), keeper.answer):
        for status in keeper.follow():
            with contextlib.suppress(BrokenPipeError):
                os.write(sys.stdout.fileno(), msgspec.json.encode(status) + b"\n")
        threading.Event().wait()  # It answers on, until the supervisor has no more use for it.


class Keeper:
    def __init__(self, predictor: Predictor, job: HistoryJob) -> None:
        root, config = (
            root_at(data_path(job.root)),
            job.timezone and LogConfig(timezone=job.timezone),
        )
        self._history = History(
            predictor, root, job.name, config or None, most_bytes=job.most_bytes
        )
        self._job, self._asked_at = job, time.monotonic()
        self._was_asked, self._is_current = threading.Event(), threading.Event()

    def answer(self, question: str, **options: Any) -> Reply:
        self._asked_at = time.monotonic()
        self._was_asked.set()
        try:
            if not self._is_current.wait(_PATIENCE_SECONDS):
                raise Busy("the history's new lines are being read")
            return self._history.ask(question, **options, patience=_PATIENCE_SECONDS).reply()
        except (Busy, StoreError) as error:
            raise HistoryNotReady(f"{error}; retry") from None
        except InputError as error:
            raise _as_request_error(error) from None

    def follow(self) -> Iterator[HistoryStatus]:
        history, is_loaded, last_found = self._history, False, time.monotonic()
        while True:
            fault = None
            try:
                history.catch_up() if is_loaded else self._load()
                is_loaded, last_found = True, time.monotonic()
            except Rewritten:  # A new process reads it, which shares no lock or memory with this.
                yield self._status(is_outdated=True)
                return
            except StoreError as error:
                fault = str(error)
            except InputError as error:
                is_missing = isinstance(error, NoSuchHistory)
                if not is_missing or time.monotonic() - last_found > _ROTATION_SECONDS:
                    own = _as_request_error(error, UnreadableHistory)
                    yield HistoryStatus(error=(type(own).__name__, str(own)))
                    return
            self._is_current.set()
            yield self._status(fault=fault, is_loaded=is_loaded)
            time.sleep(self._job.poll_seconds)
            self._was_asked.clear()
            if is_loaded and time.monotonic() - self._asked_at > _AWAKE_SECONDS:
                self._is_current.clear()
                yield self._status(is_asleep=True)
                self._was_asked.wait()

    def _status(self, is_loaded: bool = True, **facts: Any) -> HistoryStatus:
        windows = [(one.since, one.until) for one in self._history.wanted]
        return HistoryStatus(read_at=self._history.read_at * is_loaded, windows=windows, **facts)

    def _load(self) -> None:
        """Python's collector would search the log's millions of objects again and again."""
        gc.disable()
        try:
            self._history.start([])
            for window in self._job.windows:
                with contextlib.suppress(LimitError):  # Each question about it is told so.
                    self._history.start([Bounds(*window)])
            self._history.warm_up()
            gc.freeze()
        finally:
            gc.enable()


def _as_request_error(error: InputError, other: type[RequestError] | None = None) -> RequestError:
    if isinstance(error, LimitError):
        return TooLarge(f"{error}; ask with 'since', or raise --history-memory-mib")
    if isinstance(error, NoSuchHistory):
        return UnknownHistory(str(error))
    kind = UnreadableHistory if isinstance(error, UnreadablePart) else other
    return kind(str(error)) if kind else as_request_error(error)


def _end_with_supervisor() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
