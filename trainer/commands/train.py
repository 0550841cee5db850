"""`relnet train`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from relnet.config import HardwareConfig, TrainConfig
from relnet.data.config import DataConfig
from relnet.data.files import TaskFiles, find_tasks
from relnet.data.joint import JointFiles, find_parts
from relnet.errors import InputError
from relnet.files.paths import data_path
from relnet.registry.choices import load_choices
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.release.gate import Gate, ParentConfig, StoreConfig
from relnet.tasks import task_list, task_name
from trainer.commands.options import (
    ChoicesOption,
    JsonOption,
    OptionalDataOption,
    StoreOption,
    TasksOption,
    with_config_flags,
)
from trainer.job_config import JobConfig
from trainer.output import Results, log
from trainer.pushgateway import reported_start


@with_config_flags
def train(
    data: OptionalDataOption = None,
    task: TasksOption = "all",
    store: StoreOption = DEFAULT_STORE,
    joint: Annotated[
        str | None,
        typer.Option(
            envvar="RELNET_JOINT",
            metavar="NAME",
            help="Train one model on all the chosen tasks, and store it as the task NAME.",
        ),
    ] = None,
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from",
            envvar="RELNET_FROM",
            metavar="current|VERSION",
            help="Start from that version's weights. Give its data as well as the new.",
        ),
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(
            envvar="RELNET_RULES",
            metavar="FILE",
            help="Written rules for one task. --data then tests them, and may be left out.",
        ),
    ] = None,
    choices: ChoicesOption = None,
    *,
    config: TrainConfig,
    data_config: DataConfig,
    hardware_config: HardwareConfig,
    gate: Gate,
    storing: StoreConfig,
    parent: ParentConfig,
    job: JobConfig,
    as_json: JsonOption = False,
) -> None:
    """Train one model per task, store it, and promote it if it is good enough."""
    tasks, target, paths = task_list(task), open_store(store), list(map(data_path, data or ()))
    if not (paths or rules):
        raise InputError("give --data to train on, or --rules, or both")
    if not paths and len(tasks or ()) != 1:
        raise InputError("give --task with the name of the one task that the rules are for")
    name = None if joint is None else task_name(joint)

    from relnet.networks.hardware import choose_hardware
    from relnet.release.pipeline import Pipeline
    from relnet.release.written_rules import no_labels, read_rules
    from trainer.training_job import train_tasks

    with reported_start(job.pushgateway, job.shard_index or 0):
        hardware = choose_hardware(hardware_config, config.model)
        written = read_rules(data_path(rules)) if rules else ()
        lists = load_choices(choices, data_config.fields)
        if not paths:
            every: Sequence[TaskFiles | JointFiles] = [TaskFiles(*tasks or ())]
        elif name:
            every = [JointFiles(name, find_parts(paths, tasks, "train"))]
        else:
            every = find_tasks(paths, tasks, "train")
        if (written or lists) and len(every) > 1:
            flag = "--rules" if written else "--choices"
            raise InputError(f"{flag} are for one task, and the data has {len(every)}; give --task")
        found = job.share(every)
    if job.shard_count > 1:
        names = ", ".join(files.task for files in found) or "no task"
        log(f"shard {job.shard_index} of {job.shard_count} has {names}")
    loaders = {
        files.task: partial(files.load if paths else no_labels, data_config) for files in found
    }
    publish_with = [word for path in paths for word in ("--data", str(path.absolute()))]
    if data_config.columns:
        publish_with += ["--columns", data_config.columns]
    pipeline = Pipeline(config, hardware, gate, storing, publish_with, parent, written, lists)
    results = Results(as_json=as_json)
    train_tasks(loaders, target, pipeline, results, job)
    raise typer.Exit(results.finish())
