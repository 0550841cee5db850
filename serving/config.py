"""What a server can be told, and its fixed limits."""

from dataclasses import dataclass

from relnet.errors import InputError

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 256 * 1024  # bAbI's longest test story makes a request of about 7 KiB.
QUEUE_SIZE = 512  # TorchServe's 100 refuses most requests from 256 connections.


@dataclass(frozen=True, kw_only=True)
class ServeConfig:
    tasks: list[str] | None = None  # None serves every task in the store.
    default_task: str | None = None
    host: str = LOOPBACK
    port: int = 8080
    ops_port: int = 9090

    def __post_init__(self) -> None:
        # TorchServe refuses 65535.
        for option, port in (("--port", self.port), ("--ops-port", self.ops_port)):
            if not 1 <= port <= 65534:
                raise InputError(f"{option} must be from 1 to 65534, got {port}")
        if self.port == self.ops_port:
            raise InputError(f"--port and --ops-port are both {self.port}; they must differ")
