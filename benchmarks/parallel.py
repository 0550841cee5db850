"""Making runs side by side, each in a process of its own."""

import json
import multiprocessing
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import TypeVar

Run = TypeVar("Run")


def run_all(execute: Callable[[Run], object], runs: Iterable[Run], jobs: int) -> None:
    """Log each one's figures as it ends. After a failure or Ctrl-C, no more are started."""
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        waiting = [pool.submit(execute, run) for run in runs]
        try:
            for done in as_completed(waiting):
                print(json.dumps(done.result()), file=sys.stderr, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
