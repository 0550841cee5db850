"""The rules file in which `ask` keeps what a language model wrote."""

from pathlib import Path

import filelock

from relnet.errors import InputError
from relnet.files.text import read_text
from relnet.files.whole_files import is_stream, replacing
from relnet.rules.rule import Rule, named_apart
from relnet.rules.rules_file import format_rules, parse_rules


def saved_rules(path: Path) -> tuple[Rule, ...]:
    """Refuse a bad place before a request is paid for."""
    if "://" in str(path) or is_stream(path) or not path.parent.is_dir():
        raise InputError(f"--save must name a file in a folder that exists, and {path} is none")
    text = read_text(path) if path.exists() else ""
    is_empty = all(not line.strip() or line.lstrip().startswith("#") for line in text.splitlines())
    return () if is_empty else parse_rules(text, str(path))


def save_rule(path: Path, rule: Rule) -> Rule:
    """Add it after what is there, which stays as it is. Return it with a name of its own."""
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        *_, rule = named_apart([*saved_rules(path), rule])
        before = path.read_bytes() if path.exists() else b""
        gap = b"\n" * (bool(before) + (not before.endswith(b"\n"))) if before else b""
        after = before + gap + format_rules([rule]).encode()
        parse_rules(after.decode("utf-8-sig", errors="replace"), str(path))
        with replacing(path) as file:
            file.write(after)
    return rule
