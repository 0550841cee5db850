"""How a training job shares out its tasks: among processes, and among runs on other machines."""

from collections.abc import Sequence
from dataclasses import dataclass

from relnet.data.files import TaskFiles
from relnet.data.joint import JointFiles
from relnet.errors import InputError
from relnet.options import Options, option
from relnet.tasks import task_order


@dataclass(frozen=True, kw_only=True)
class JobConfig(Options):
    jobs: int | None = option(None, "Tasks to train at once; by default, one a core.", least=1)
    pushgateway: str | None = option(None, "A Prometheus Pushgateway's address.")
    shard_index: int | None = option(None, "Which share of the tasks to train, from 0.")
    shard_count: int = option(1, "How many runs share the tasks.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        index, count = self.shard_index, self.shard_count
        # Taken for 0, a missing index would leave most tasks untrained, and say nothing.
        if count > 1 if index is None else index >= count:
            raise InputError(f"--shard-count {count} needs a --shard-index from 0 to {count - 1}")

    def share(self, found: Sequence[TaskFiles | JointFiles]) -> list[TaskFiles | JointFiles]:
        """Deal the tasks out by name, so that shares differ in size by one at most."""
        names = sorted((files.task for files in found), key=task_order)
        mine = set(names[self.shard_index :: self.shard_count])
        return [files for files in found if files.task in mine]
