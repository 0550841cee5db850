"""Options that the trainer's commands and the server's have in common."""

from typing import Annotated

import typer

StoreOption = Annotated[
    str, typer.Option(envvar="RELNET_STORE", help="A folder, or s3://bucket/prefix.")
]
