"""Predictions as a data frame of plain columns."""

import importlib.util
from collections.abc import Iterable
from typing import Any, Literal

import narwhals

from relnet.answering.prediction import Prediction
from relnet.errors import InputError, quote

_LIBRARIES = ("pandas", "polars", "pyarrow")


def to_frame(
    predictions: Iterable[Prediction], library: Literal["pandas", "polars", "pyarrow"] = "pandas"
) -> Any:
    """Return a row for each: `id` if any has one, `answer`, `score`, `abstained`, `items`."""
    if library not in _LIBRARIES:
        raise InputError(f"{quote(library)} is not one of {', '.join(_LIBRARIES)}")
    if importlib.util.find_spec(library) is None:
        raise InputError(f"{library} is not installed; run: pip install {library}")
    rows = list(predictions)
    ids: list[object] = [one.id for one in rows]
    if len({type(one) for one in ids if one is not None}) > 1:  # A column has one type.
        ids = [None if one is None else str(one) for one in ids]
    columns: dict[str, Any] = {"id": ids} if any(one is not None for one in ids) else {}
    columns["answer"] = [one.answer for one in rows]
    columns["score"] = [one.score for one in rows]
    columns["abstained"] = [one.abstained for one in rows]
    columns["items"] = [list(one.items) for one in rows]
    return narwhals.from_dict(columns, backend=library).to_native()
