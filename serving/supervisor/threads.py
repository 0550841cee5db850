"""Work that goes on beside the server for as long as that runs."""

import contextlib
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def in_background(run: Callable[[threading.Event], None]) -> Iterator[None]:
    """`run` gets an event that is set on leaving. It is not waited for, since it may hang."""
    stop = threading.Event()
    threading.Thread(target=run, args=(stop,), daemon=True).start()
    try:
        yield
    finally:
        stop.set()
