"""What a server can be told. `limits` has the limits on one request."""

from dataclasses import dataclass
from functools import cached_property

from relnet.config import DeviceName
from relnet.errors import InputError
from relnet.options import Options, option
from relnet.registry.mar import Batching
from relnet.runtime.resource_limits import allowed_cores, allowed_memory

LOOPBACK = "127.0.0.1"
QUEUE_SIZE = 512  # TorchServe's 100 refuses most requests from 256 connections.
MAX_BODY_KIB = 1_024  # 100,000 words of a ticket log take about 830 KiB, and of prose 550.
FINISH_SECONDS = 15  # After the drain, the most time that waiting requests get.

_MAX_DEFAULT_WORKERS = 4  # Each more makes the batches smaller, and holds every model again.
_SHARED_BYTES = 2**29  # For Java and the supervisor.
_CPU_WORKER_BYTES = 2**29
# It loads torch and a CUDA context too. This figure is an estimate: nothing has run on a GPU.
_CUDA_WORKER_BYTES = 2**31


def default_workers(device: DeviceName) -> int:
    """`auto` counts as CUDA, since only torch could tell, and the supervisor never imports it."""
    each = _CPU_WORKER_BYTES if device == DeviceName.CPU else _CUDA_WORKER_BYTES
    room = (allowed_memory() - _SHARED_BYTES) // each
    return max(1, min(allowed_cores(), room, _MAX_DEFAULT_WORKERS))


@dataclass(frozen=True, kw_only=True)
class ServeConfig(Options):
    tasks: list[str] | None = None  # None serves every task in the store.
    default_task: str | None = option(None, "The task of a request that names none.")
    host: str = option(LOOPBACK, "Use 0.0.0.0 inside a container.")
    # Not RELNET_PORT, which Kubernetes sets for a Service named relnet. TorchServe refuses 65535.
    port: int = option(8080, "For predictions.", least=1, most=65534, envvar="RELNET_LISTEN_PORT")
    ops_port: int = option(
        9090, "For probes and metrics.", least=1, most=65534, envvar="RELNET_OPS_LISTEN_PORT"
    )
    # Not RELNET_BATCH_SIZE or RELNET_DEVICE: the trainer may be given the same environment.
    batch_size: int = option(
        64, "The most requests in a batch.", least=1, most=256, envvar="RELNET_SERVE_BATCH_SIZE"
    )
    device: DeviceName = option(DeviceName.CPU, "Where models run.", envvar="RELNET_SERVE_DEVICE")
    # Not a delay of 0: TorchServe silently reads that as 100 ms.
    batch_delay_ms: int = option(1, "How long a batch waits to fill.", least=1, most=1_000)
    workers: int | None = option(None, "Processes: one a core, up to 4.", least=1, most=64)
    queue_size: int = option(QUEUE_SIZE, "Requests that may wait for a worker.", least=1, most=8192)
    max_body_kib: int = option(MAX_BODY_KIB, "The largest request, in KiB.", least=1, most=65_536)
    poll_seconds: float = option(
        10, "How often to look at the store and S3 histories.", least=0.1, most=86_400
    )
    drain_seconds: float = option(5, "How long to serve after SIGTERM.", most=3_600)
    # TorchServe itself gives up on a batch after 120 s.
    hang_seconds: float = option(
        15, "How long until a stuck worker is replaced.", least=1, most=120
    )
    histories: str | None = option(None, "A folder or S3 prefix of logs that requests may name.")
    history_memory_mib: int = option(2_048, "For all histories together.", least=64)
    watch: str | None = option(None, "A TOML file of questions whose answers become metrics.")
    timezone: str | None = option(None, "Of logs' times that name none, for since and until.")
    api_key_file: str | None = option(None, "Require one of its keys, as a Bearer token.")
    histories_without_keys: bool = option(False, "Let anyone beyond loopback ask about histories.")

    @cached_property
    def batching(self) -> Batching:
        workers = self.workers or default_workers(self.device)
        return Batching(self.batch_size, self.batch_delay_ms, workers, continuous=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tasks and self.default_task not in (None, *self.tasks):
            served = ", ".join(self.tasks)
            raise InputError(f"--default-task {self.default_task} is not served; choose {served}")
        if self.watch is not None and self.histories is None:
            raise InputError("--watch asks about histories, so give --histories too")
        if self.port == self.ops_port:
            raise InputError(f"--port and --ops-port are both {self.port}; they must differ")
