"""The options that say how labelled records are read."""

from dataclasses import dataclass

from relnet.data.columns import Columns
from relnet.options import Options, option
from relnet.text.lines import check_entry_start
from relnet.text.tokeniser import Tokeniser


@dataclass(frozen=True, kw_only=True)
class DataConfig(Options):
    keep_case: bool = option(False, "Tell 'A' from 'a'.")
    unordered_answers: bool = option(False, "Score lists as sets.")
    columns: str | None = option(None, "Other names for fields: context=body,question=q,answer=a.")
    fields: str | None = option(
        None, "The data is a table, with a row for each story and these columns: 'total,who=Who?'."
    )
    entry_start: str | None = option(
        None, "A regular expression for the first line of each entry; ^ makes each line one."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        Columns(self.columns, self.fields)
        if self.entry_start is not None:
            check_entry_start(self.entry_start)

    @property
    def tokeniser(self) -> Tokeniser:
        return Tokeniser(keep_case=self.keep_case, entry_start=self.entry_start)
