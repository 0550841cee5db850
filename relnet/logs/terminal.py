"""Colour codes and other terminal sequences in a log."""

import re

# Syslog and printed strings spell the escape character out. Within JSON, its backslash is doubled.
_CODE = re.compile(
    r"(?:\x1b|#033|(?<!\\)\\\\?(?:033|x1[bB]|u001[bB]))\[[0-?]{0,40}[@-~]"
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()]?[0-~]"
)
_SIGNS = {"\x1b": ("\x1b",), "#": ("#033[",), "\\": ("\\033[", "1b[", "1B[")}


def without_codes(text: str) -> str:
    # One character is found many times as fast as several.
    signs = (sign for mark, own in _SIGNS.items() if mark in text for sign in own)
    return _CODE.sub("", text) if any(sign in text for sign in signs) else text
