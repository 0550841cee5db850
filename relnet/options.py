"""Config classes whose fields check themselves, and from which the commands make their flags."""

import dataclasses
import math
from collections.abc import Mapping
from enum import EnumType
from typing import Any, NamedTuple, Self

from relnet.errors import InputError, quote


def option(
    default: Any, help: str = "", *, least: float = 0, most: float = math.inf, envvar: str = ""
) -> Any:
    """A checked field. With help it is also a flag, whose variable is RELNET_<NAME> by default."""
    metadata = {"help": help, "range": (least, most), "envvar": envvar}
    return dataclasses.field(default=default, metadata=metadata)


class Flag(NamedTuple):
    type: Any
    default: Any
    help: str
    envvar: str = ""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, (least, most) = getattr(self, field.name), field.metadata.get("range", (0, 0))
            if isinstance(field.type, EnumType):
                check_choice(value, field.type)
            elif field.metadata and isinstance(value, int | float) and not least <= value <= most:
                bounds = f"at least {least}" if most == math.inf else f"from {least} to {most}"
                raise InputError(f"{field.name} must be {bounds}, got {value}")

    @classmethod
    def flags(cls) -> dict[str, Flag]:
        return {
            field.name: Flag(field.type, field.default, help, field.metadata["envvar"])
            for field in dataclasses.fields(cls)
            if (help := field.metadata.get("help"))
        }

    @classmethod
    def from_options(cls, values: Mapping[str, Any]) -> Self:
        """Take this class's fields from `values`. None leaves one at its default."""
        names = (field.name for field in dataclasses.fields(cls))
        return cls(**{name: values[name] for name in names if values.get(name) is not None})


def check_choice(value: object, choices: Any) -> None:
    if value not in list(choices):
        raise InputError(f"{quote(value)} is not one of {', '.join(choices)}")
