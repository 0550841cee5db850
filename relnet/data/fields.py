"""The fields of a table that has a row for each story: each a column, and a question."""

from collections.abc import Mapping, Sequence

from relnet.errors import InputError, quote

Fields = Mapping[str, str]  # Each one's question, by its name.
FieldNames = str | Sequence[str] | Fields | None  # As in "total,who=Who signed it?".

_EXAMPLE = "'total,who=Who signed it?'"
_QUESTION_ENDS = ("?", "\uff1f", "\u061f")


def parse_fields(given: FieldNames) -> dict[str, str]:
    """A field's question is its name, unless one is given."""
    if given is None:
        return {}
    listed = _split(given) if isinstance(given, str) else given
    if isinstance(listed, Mapping):
        pairs = list(listed.items())
    elif isinstance(listed, Sequence):
        pairs = [str(one).partition("=")[::2] for one in listed]
    else:
        raise InputError(f"fields must be a list, a mapping, or text such as {_EXAMPLE}")
    named = [(str(name).strip(), str(asked or "").strip()) for name, asked in pairs]
    named = [(name, asked or name) for name, asked in named]
    if not all(name and any(map(str.isalnum, asked)) for name, asked in named):
        raise InputError(f"fields takes NAME or NAME=QUESTION, as in {_EXAMPLE}: {quote(given)}")
    for kind, texts in zip(("name", "question"), zip(*named, strict=True), strict=False):
        plain = list(map(plain_name, texts))
        if twice := next((one for one in texts if plain.count(plain_name(one)) > 1), None):
            raise InputError(f"fields has the {kind} {quote(twice)} twice; give each its own")
    return dict(named)


def plain_name(name: object) -> str:
    """Names of fields and columns are compared without letter case or outer spaces."""
    return str(name).replace("\ufeff", "").strip().casefold()


def _split(text: str) -> list[str]:
    """Within a question, a comma with a space after it belongs to the question."""
    pieces = [""]
    for piece in text.split(","):
        is_open = "=" in pieces[-1] and not pieces[-1].rstrip().endswith(_QUESTION_ENDS)
        if is_open and piece.startswith(" ") and "=" not in piece:
            pieces[-1] += f",{piece}"
        else:
            pieces.append(piece)
    return [piece for piece in pieces if piece.strip()]
