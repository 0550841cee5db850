"""The types of the prediction route's JSON. Workers use them, and `openapi` publishes them."""

from typing import Annotated, NotRequired, TypedDict

from msgspec import Meta, Struct

from relnet.data.examples import RecordId
from serving.limits import MAX_QUESTIONS

_MIN_SCORE = "Abstain under it. With 0, even a question that was not taught gets the best guess."
_SINCE = "Only entries from this time on, or from a span ago such as 15m."


class Options(Struct, kw_only=True):
    """What a request may set, besides its story and its questions."""

    task: Annotated[str | int | None, Meta(description="The model to ask.")] = None
    top_k: Annotated[int, Meta(ge=1, description="How many answers to rank.")] | None = None
    min_score: Annotated[float, Meta(ge=0, le=1, description=_MIN_SCORE)] | None = None
    explain: Annotated[bool | None, Meta(description="Add `evidence` to the reply.")] = None
    since: Annotated[str | None, Meta(description=_SINCE)] = None
    until: Annotated[str | None, Meta(description="Only entries before this, likewise.")] = None


class Part(TypedDict):
    """A part of a message. Only text is read."""

    text: NotRequired[str]


class Message(TypedDict):
    """A turn of a chat."""

    role: str
    content: NotRequired[str | list[str | Part] | None]


class _AboutStory(Options, kw_only=True):
    # `relnet.data.records` checks these and the questions, as it does in a file.
    context: Annotated[str | list[str | Message], Meta(description="The story.")] = ""
    messages: Annotated[list[Message], Meta(description="In place of `context`: a chat.")] = []
    history: Annotated[str | None, Meta(description="In place of `context`: a log's name.")] = None
    id: Annotated[RecordId | None, Meta(description="Given back in the reply.")] = None


class OneQuestion(_AboutStory, kw_only=True):
    """A story and a question about it."""

    question: str


class ManyQuestions(_AboutStory, kw_only=True):
    """A story, which is read once, and questions about it."""

    questions: Annotated[list[str], Meta(max_length=MAX_QUESTIONS)]


class AllFields(_AboutStory, kw_only=True):
    """A story, for which the model fills in each field that it was trained on."""

    fields: Annotated[bool, Meta(extra_json_schema={"const": True})]


class Error(TypedDict):
    """Why a request, an entry of an array or one of `questions` has no answer."""

    id: NotRequired[RecordId]
    code: Annotated[int, Meta(description="The HTTP status that it would get if sent alone.")]
    type: str
    message: str
