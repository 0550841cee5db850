"""Stories too long for a text box. The server keeps them, and the page only names them."""

import hashlib

from relnet.errors import InputError
from trainer.ui.requests import Json

_LONG = 100_000  # Characters. A browser lays out all of a text box again at each key.
_PREVIEW = 2_000
_KEPT = 4


class Uploads:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def add(self, text: str) -> Json:
        """Return a short story itself, and for a long one its id and its start."""
        if len(text) <= _LONG:
            return {"context": text, "upload": ""}
        name = hashlib.sha256(text.encode()).hexdigest()
        self._texts.pop(name, None)
        self._texts = dict([*self._texts.items(), (name, text)][-_KEPT:])
        lines = text.count("\n") + (not text.endswith("\n"))
        return {"context": text[:_PREVIEW], "upload": name, "lines": lines}

    def text(self, name: str) -> str:
        if name not in self._texts:
            raise InputError("relnet ui no longer has that long story; open or paste it again")
        return self._texts[name]
