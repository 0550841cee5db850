"""Which version of a task is current, and how that came to be."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from relnet.registry.versions import is_version

_MAX_HISTORY = 100  # Every server reads the pointer at every poll, so it must not grow for ever.


@dataclass(frozen=True, kw_only=True)
class Pointer:
    version: str
    sha256: str
    previous: list[str]  # The versions that a rollback goes back through, newest first.
    held: bool  # After a rollback: only a person may promote.
    # Newest first, each with a `time`, an `action`, the `version` and the one that it `replaced`.
    # A rollback also has the `fingerprint` of what it undid.
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not all(map(is_version, (self.version, *self.previous))):
            raise ValueError("it names something that is not a version")

    def has_replaced(self, version: str) -> bool:
        """Say whether this version was current once, and is no longer."""
        replaced = (*self.previous, *(event.get("replaced") for event in self.history))
        return version != self.version and version in replaced


def promoted(old: Pointer | None, version: str, sha256: str) -> Pointer:
    earlier = dict.fromkeys([old.version, *old.previous] if old else [])
    return _moved(old, "promote", version, sha256, [one for one in earlier if one != version])


def rolled_back(old: Pointer, version: str, sha256: str, fingerprint: str | None) -> Pointer:
    """What is rolled back leaves `previous`, so a second rollback goes further back."""
    previous = old.previous[old.previous.index(version) + 1 :]
    return _moved(old, "rollback", version, sha256, previous, fingerprint=fingerprint)


def _moved(
    old: Pointer | None,
    action: Literal["promote", "rollback"],
    version: str,
    sha256: str,
    previous: list[str],
    **details: str | None,
) -> Pointer:
    event = {
        "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "action": action,
        "version": version,
        "replaced": old.version if old else None,
        **details,
    }
    return Pointer(
        version=version,
        sha256=sha256,
        previous=previous[:_MAX_HISTORY],
        held=action == "rollback",
        history=[event, *(old.history if old else [])][:_MAX_HISTORY],
    )
