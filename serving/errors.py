"""The ways a request can fail. A class's name is the `type` that clients see, so it is stable."""


class RequestError(Exception):
    status: int


class NotJson(RequestError):
    """The body is not JSON, is compressed, or was sent as a form."""

    status = 400


class UnknownTask(RequestError):
    """The task is not served. The message lists those that are."""

    status = 404


class TooLarge(RequestError):
    """Too many words or questions, too much work, or too long a reply."""

    status = 413


class InvalidField(RequestError):
    """A field is missing, has the wrong type or no words, or holds a lone surrogate."""

    status = 422


class PredictionFailed(RequestError):
    """The model failed. The server's log has the cause."""

    status = 500


class NotReady(RequestError):
    """The server has no model for the task yet. Retry."""

    status = 503


class Overloaded(RequestError):
    """Too many costly requests are waiting. Retry."""

    status = 503
