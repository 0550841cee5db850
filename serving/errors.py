"""The ways a request can fail. A class's name is the `type` that clients see, so it is stable."""


class RequestError(Exception):
    status: int


class NotJson(RequestError):
    status = 400


class UnknownTask(RequestError):
    status = 404


class TooLarge(RequestError):
    status = 413


class InvalidField(RequestError):
    status = 422


class PredictionFailed(RequestError):
    status = 500


class NotReady(RequestError):
    status = 503


class Overloaded(RequestError):
    status = 503
