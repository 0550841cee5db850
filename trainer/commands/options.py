"""Options that several commands take, and flags made from relnet's own config classes."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

from relnet.config import COLUMNS_HELP, FIELDS_HELP
from relnet.errors import InputError
from relnet.options import Flag, Options


def one_path_from_variable(
    context: typer.Context, parameter: typer.CallbackParam, paths: list[str] | None
) -> list[str] | None:
    """Typer would split RELNET_DATA at its spaces, as it does for anything that may be repeated."""
    source = context.get_parameter_source(parameter.name or "")
    return [os.environ["RELNET_DATA"]] if source and source.name == "ENVIRONMENT" else paths


_DATA = typer.Option(
    envvar="RELNET_DATA",
    callback=one_path_from_variable,
    help="A file, a folder of splits, or a folder of such folders: on disk, or as s3://. "
    "Repeat it to read several together.",
)
DataOption = Annotated[list[str], _DATA]
OptionalDataOption = Annotated[list[str] | None, _DATA]
ColumnsOption = Annotated[str | None, typer.Option(envvar="RELNET_COLUMNS", help=COLUMNS_HELP)]
FieldsOption = Annotated[str | None, typer.Option(envvar="RELNET_FIELDS", help=FIELDS_HELP)]
ChoicesOption = Annotated[
    str | None,
    typer.Option(
        envvar="RELNET_CHOICES",
        metavar="FILE",
        help="JSON, from a question or field to its answer's values. Or a model's archive.",
    ),
]
LogArgument = Annotated[
    str,
    typer.Argument(
        help="A file or a folder of parts, on disk or as s3://, or - for standard input."
    ),
]
StoreOption = Annotated[
    str, typer.Option(envvar="RELNET_STORE", help="A folder, or s3://bucket/prefix.")
]
TasksOption = Annotated[
    str, typer.Option(envvar="RELNET_TASK", help="One task, a list such as 1,4,6, or all.")
]
# Not RELNET_TASK: a variable left in the shell must not choose what is changed or deleted.
TaskOption = Annotated[str, typer.Option(help="One task.")]
VersionOption = Annotated[str | None, typer.Option(help="A version other than the current one.")]
ByOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELD", help="Group by this field of the records, not by wording. May be repeated."
    ),
]
JsonOption = Annotated[
    bool, typer.Option("--json", envvar="RELNET_JSON", help="Print one JSON object a line.")
]


def with_config_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter whose type is a kind of `Options` into that class's flags."""
    kinds, parameters = {}, []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(kind := parameter.annotation, type) and issubclass(kind, Options):
            kinds[name] = kind
            parameters += [_parameter(*named) for named in kind.flags().items()]
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**values: Any) -> None:
        own = {name: value for name, value in values.items() if name in command.__annotations__}
        try:
            configs = {name: kind.from_options(values) for name, kind in kinds.items()}
        except InputError as error:  # One that starts with a field's name gets the flag's instead.
            first, _, rest = str(error).partition(" ")
            raise InputError(f"{_flag(first) if first in values else first} {rest}") from None
        command(**own | configs)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    info = typer.Option(_flag(name), envvar=flag.envvar or f"RELNET_{name.upper()}", help=flag.help)
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(
        name, kind, default=flag.default, annotation=Annotated[flag.type, info]
    )
