"""The ways a request can fail. A class's name is the `type` that clients see, so it is stable."""

from relnet.errors import InputError, LimitError


class RequestError(Exception):
    status: int


class NotJson(RequestError):
    """The body is not JSON, is compressed, or was sent as a form."""

    status = 400


class Unauthorized(RequestError):
    """The server has `--api-key-file`, and the request has none of its keys."""

    status = 401


class UnknownTask(RequestError):
    """The task is not served. The message lists those that are."""

    status = 404


class UnknownHistory(RequestError):
    """Nothing has that name within `--histories`."""

    status = 404


class TooLarge(RequestError):
    """Too many words or questions, too much work, or too long a reply or history."""

    status = 413


class InvalidField(RequestError):
    """A field is missing, has the wrong type or no words, or holds a lone surrogate."""

    status = 422


class UnreadableHistory(RequestError):
    """A part of the history is damaged, or is not text."""

    status = 422


class PredictionFailed(RequestError):
    """The model failed. The server's log has the cause."""

    status = 500


class NotReady(RequestError):
    """The server has no model for the task yet. Retry."""

    status = 503


class HistoryNotReady(RequestError):
    """The history is loading, or cannot be reached. Retry."""

    status = 503


class Overloaded(RequestError):
    """Too many costly requests are waiting. Retry."""

    status = 503


BY_NAME = {kind.__name__: kind for kind in RequestError.__subclasses__()}


def as_request_error(error: InputError | RequestError) -> RequestError:
    """Return a new error, without the traceback that would keep the whole story in memory."""
    if isinstance(error, RequestError):
        return type(error)(str(error))
    return (TooLarge if isinstance(error, LimitError) else InvalidField)(str(error))
