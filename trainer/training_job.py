"""The training job: for each task, train, pack, upload and promote."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from relnet.config import ModelConfig
from relnet.data.examples import Dataset
from relnet.errors import InputError, RelnetError, StoreUnavailable
from relnet.networks.hardware import Hardware
from relnet.networks.torch_settings import thread_count, tune_process
from relnet.registry.store import Store, open_store
from relnet.release.pipeline import Pipeline
from relnet.release.promotion import Verdict
from relnet.runtime.failures import is_gpu_memory, is_out_of_memory
from relnet.runtime.resource_limits import allowed_cores, allowed_memory
from trainer.job_config import JobConfig
from trainer.jobs import run_jobs
from trainer.output import Results, log
from trainer.progress import TrainingProgress
from trainer.pushgateway import push

_JOB_BYTES = 2**30  # The memory set aside for each job, and for their parent.
_GPU_FULL = "the GPU is out of memory; free it, lower --jobs or --window, or use --device cpu"
_MEMORY_FULL = "out of memory; lower --window, --batch-size or --jobs, or allow more memory"


@dataclass(frozen=True)
class Cores:
    jobs: int  # Tasks in training at once.
    threads: int  # Of each.


def share_cores(tasks: int, jobs: int | None, model: ModelConfig, hardware: Hardware) -> Cores:
    """A model that gains little from a second thread leaves its cores to other tasks.

    The threads do not depend on the number of tasks, and so neither do a task's weights.
    """
    cores, wants_threads = allowed_cores(), model.is_compute_bound
    if jobs is None:
        pays = not wants_threads and hardware.device.type == "cpu"
        jobs = max(1, min(cores, allowed_memory() // _JOB_BYTES - 1)) if pays else 1
    threads = max(1, min(cores // jobs, thread_count())) if wants_threads else 1
    return Cores(min(jobs, tasks), threads)


def train_tasks(
    loaders: Mapping[str, Callable[[], Dataset]],
    store: Store,
    pipeline: Pipeline,
    results: Results,
    job: JobConfig,
) -> None:
    """One task's failure does not stop the others, unless the whole store is out of reach."""

    def report(task: str, row: Mapping[str, Any], status: int) -> None:
        if job.pushgateway:
            push(job.pushgateway, task, row, status)

    def fail(task: str, error: RelnetError) -> None:
        results.fail(task, error)
        report(task, {}, error.exit_status)

    for task in loaders:
        try:
            store.check_writable(task)
        except (StoreUnavailable, InputError) as error:
            for each in loaders:
                report(each, {}, error.exit_status)
            raise
        except RelnetError as error:
            fail(task, error)
    tasks = [task for task in loaders if task not in results.failed]
    cores = share_cores(len(tasks), job.jobs, pipeline.config.model, pipeline.hardware)
    run = partial(_run_task, pipeline, store.location, cores)
    work = {task: partial(run, task, loaders[task]) for task in tasks}
    with closing(run_jobs(work, cores.jobs)) as outcomes, results.in_order(tasks):
        for task, outcome in outcomes:
            if isinstance(outcome, RelnetError):
                fail(task, outcome)
            else:
                results.add_release(*outcome)
                report(task, outcome[0], results.status(task))


def _run_task(
    pipeline: Pipeline, store: str, cores: Cores, task: str, load: Callable[[], Dataset]
) -> tuple[dict[str, Any], Verdict]:
    """This may run in another process, so its arguments and its result are picklable."""
    tune_process(cores.threads)
    started, log_once = time.monotonic(), cache(log)  # Some warnings are given during the run.
    try:
        with closing(TrainingProgress(task, alone=cores.jobs == 1)) as progress:
            outcome = pipeline.run(task, pipeline.data(load), open_store(store), progress, log_once)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise RelnetError(_GPU_FULL if is_gpu_memory(error) else _MEMORY_FULL) from None
    for warning in outcome.archive.description.warnings:
        log_once(f"warning: {task}: {warning}")
    return outcome.summary(time.monotonic() - started)
