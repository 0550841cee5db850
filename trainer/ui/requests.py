"""The JSON that the page sends."""

from typing import Annotated, Any, Literal

import msgspec

from trainer.ui.log.clicks import Clicks

Json = dict[str, Any]
Index = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Source = Literal["data", "to_label", "typed"]


class Nothing(msgspec.Struct):
    pass


class ModelRequest(msgspec.Struct, kw_only=True):
    task: str
    version: str


class NthExample(ModelRequest, kw_only=True):
    number: Index = 0


class Question(ModelRequest, kw_only=True):
    context: str = ""
    upload: str = ""  # The id of a long story, in place of `context`.
    question: str = ""


class Page(ModelRequest, kw_only=True):
    start: Index = 0


class Review(Page, kw_only=True):
    against: str = ""  # Another version.
    by: str = ""  # A field of the records, or else their wording.
    group: str | None = None
    show: Literal["mistakes", "fixed", "broken", "all"] = "mistakes"
    search: str = ""
    in_stories: bool = False  # Search those too, and not only the questions and answers.


class ToLabel(Page, kw_only=True):
    # With this, the reply has one record or table's row, and not a page of them: number `start`,
    # or the next from there that lacks a label.
    only: Literal["this", "unlabelled"] | None = None


class OfRecords(Question, kw_only=True):
    """A request about the records of a file, or about the story and question that it holds."""

    source: Source


class Place(msgspec.Struct, kw_only=True):
    index: Index = 0
    key: str | None = None  # Of the story and question that the page shows there.


class Change(Place, kw_only=True):
    answers: list[str]  # As cells: the answer, and others that count. Empty, it removes the label.
    replaces: list[str] | None = None  # The saved label that the page knows of, likewise.


class Save(OfRecords, kw_only=True):
    changes: list[Change]
    against: str = ""


class Cell(msgspec.Struct):
    text: str


class Choice(ModelRequest, kw_only=True):
    listed: str  # The question, as the model's lists have it.
    text: str


class Clicked(msgspec.Struct, kw_only=True):
    clicks: Clicks


class Listing(Clicked, kw_only=True):
    start: Index = 0
    line: Index = 0  # If it is given, the list starts at the entry that is nearest to it.
    only: Literal["all", "taken", "others"] = "all"


class ClickedValue(Clicked, kw_only=True):
    position: Index  # Of its entry.
    number: Index  # Among that entry's values.


class Worded(Clicked, kw_only=True):
    question: str


class StoryListing(OfRecords, kw_only=True):
    place: Place
    listing: Listing
