"""What a user can say about a log. Nothing here imports DuckDB, so that `--help` is quick."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any, Self

from relnet.config import ENTRY_START_HELP
from relnet.options import Options, check_choice, option


class DateOrder(StrEnum):
    YMD = "ymd"
    DMY = "dmy"
    MDY = "mdy"


@dataclass(frozen=True, kw_only=True)
class LogConfig(Options):
    since: str | None = option(None, "Only entries from this time on, or from a span ago: 15m.")
    until: str | None = option(None, "Only entries before this time, or before a span ago.")
    timezone: str = option("UTC", "The zone of times that name none: Europe/Berlin, or +02:00.")
    date_order: DateOrder | None = option(None, "How to read 17/06/09. By default, the log shows.")
    entry_start: str | None = option(None, ENTRY_START_HELP)
    memory_mib: int = option(
        2_048, "For the table. The rest goes to a temporary folder.", least=256
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.date_order is not None:
            check_choice(self.date_order, DateOrder)

    @classmethod
    def from_options(cls, values: Mapping[str, Any]) -> Self:
        """From Python, `since` and `until` may also be a datetime or a timedelta."""
        bounds = {name: _as_text(values.get(name)) for name in ("since", "until")}
        return super().from_options({**values, **bounds})


def _as_text(bound: object) -> str | None:
    if isinstance(bound, timedelta):
        return f"{bound.total_seconds():f}s"
    return None if bound is None else str(bound)
