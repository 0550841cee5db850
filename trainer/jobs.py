"""Working on several tasks at once, each in a process that can die without harming the others."""

import multiprocessing
import signal
import traceback
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Future, as_completed
from typing import TypeVar

import pebble

from relnet.errors import RelnetError
from relnet.runtime.process import follow_parent

Result = TypeVar("Result")
_KILLED = "was killed; if memory ran out, lower --jobs"


def run_jobs(
    work: Mapping[str, Callable[[], Result]], jobs: int
) -> Generator[tuple[str, Result | RelnetError], None, None]:
    """Start the tasks in order, and yield each one's outcome as it ends. Closing ends the rest.

    One job runs in this process. With more, the work and its results must be picklable.
    """
    if jobs == 1:
        yield from ((task, _attempt(call)) for task, call in work.items())
        return
    context = multiprocessing.get_context("spawn")  # CUDA and OpenMP do not survive a fork.
    pool = pebble.ProcessPool(jobs, initializer=follow_parent, context=context)
    try:
        tasks: dict[Future[Result | RelnetError], str]
        tasks = {pool.schedule(_attempt, [call]): task for task, call in work.items()}
        for done in as_completed(tasks):
            try:
                yield tasks[done], done.result()
            except pebble.ProcessExpired as death:
                killed = death.exitcode == -signal.SIGKILL
                how = _KILLED if killed else f"ended with status {death.exitcode}"
                yield tasks[done], RelnetError(f"its process {how}")
    finally:
        pool.stop()
        pool.join()


def _attempt(call: Callable[[], Result]) -> Result | RelnetError:
    try:
        return call()
    except RelnetError as error:
        return type(error)(*error.args)  # A copy, without the frames that hold the task's tensors.
    except Exception as error:
        traceback.print_exc()
        return RelnetError(f"unexpected {type(error).__name__}; its traceback is above")
