"""The options that say how labelled records are read."""

from dataclasses import dataclass

from relnet.config import COLUMNS_HELP, ENTRY_START_HELP, FIELDS_HELP
from relnet.data.columns import Columns
from relnet.options import Options, option
from relnet.text.lines import check_entry_start
from relnet.text.tokeniser import Tokeniser


@dataclass(frozen=True, kw_only=True)
class DataConfig(Options):
    keep_case: bool = option(False, "Tell 'A' from 'a'.")
    unordered_answers: bool = option(False, "Score lists as sets.")
    columns: str | None = option(None, COLUMNS_HELP)
    fields: str | None = option(None, FIELDS_HELP)
    entry_start: str | None = option(None, ENTRY_START_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        Columns(self.columns, self.fields)
        if self.entry_start is not None:
            check_entry_start(self.entry_start)

    @property
    def tokeniser(self) -> Tokeniser:
        return Tokeniser(keep_case=self.keep_case, entry_start=self.entry_start)
