"""Task names, as users type them."""

import re

from relnet.errors import InputError, quote

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,62}")
_BABI_NAME = re.compile(r"(?:qa)?0*([0-9]{1,2})")


def task_name(text: str) -> str:
    """Return the task that `text` names; a bare `1` means `qa1`."""
    name = text.strip().lower()
    if numbered := _BABI_NAME.fullmatch(name):
        return f"qa{numbered[1]}"
    if name == "all":
        raise InputError("'all' is not the name of a task; name exactly one here")
    if not is_task_name(name):
        raise InputError(
            f"{quote(text)} is not a task name; use a bAbI task's number, or a letter followed "
            "by up to 62 letters, digits, '-' and '_'"
        )
    return name


def is_task_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def task_list(text: str) -> list[str] | None:
    """Parse one name or a comma-separated list. `all` gives None: every task found."""
    if text.strip().lower() == "all":
        return None
    return list(dict.fromkeys(task_name(part) for part in text.split(",")))


def task_order(name: str) -> tuple[str, int, str]:
    """A sort key that puts qa2 before qa10."""
    stem = name.rstrip("0123456789")
    return stem, int(name[len(stem) :] or 0), name
