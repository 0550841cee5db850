"""The rules file in which `ask` keeps what a language model wrote."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from relnet.errors import InputError, RuleError
from relnet.files.text import read_text
from relnet.files.whole_files import is_stream, replacing
from relnet.rules.rule import Rule, named_apart
from relnet.rules.rules_file import format_rules, parse_rules
from relnet.rules.sql.statements import statement
from relnet.rules.wordings import key_of


def saved_rules(path: Path) -> tuple[Rule, ...]:
    """Refuse a bad place before a request is paid for."""
    if "://" in str(path) or is_stream(path) or not path.parent.is_dir():
        raise InputError(f"--save must name a file in a folder that exists, and {path} is none")
    text = read_text(path) if path.exists() else ""
    is_empty = all(not line.strip() or line.lstrip().startswith("#") for line in text.splitlines())
    return () if is_empty else parse_rules(text, str(path))


def save_rule(path: Path, rule: Rule) -> Rule:
    """Add it after what is there, which stays as it is. Return it with a name of its own."""
    if "part" in statement(rule).columns and not statement(rule).has_star:
        raise RuleError("it reads `part`, which a request's story does not have")
    with _locked(path.parent):
        known = saved_rules(path)
        for other in known:
            if key_of(rule.wordings[0]) in map(key_of, other.wordings):
                raise RuleError(f"{other.name} has its wording; delete that, to save this one")
        *_, rule = named_apart([*known, rule])
        before = path.read_bytes() if path.exists() else b""
        gap = b"\n" * (bool(before) + (not before.endswith(b"\n"))) if before else b""
        after = before + gap + format_rules([rule]).encode()
        parse_rules(after.decode("utf-8-sig", errors="replace"), str(path))
        with replacing(path) as file:
            file.write(after)
    return rule


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The file itself is replaced, and a lock file would stay behind among the user's own."""
    opened = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS cannot lock a folder.
            fcntl.flock(opened, fcntl.LOCK_EX)
        yield
    finally:
        os.close(opened)
