"""A chat's messages, as chat APIs keep them."""

from collections.abc import Mapping, Sequence
from typing import Self

from relnet.errors import InputError, quote


class Turn(str):
    """A message as it is read: its role, a colon and its content. Spans count in the content."""

    role: str

    @classmethod
    def of(cls, message: Mapping[str, object]) -> Self:
        fields = {str(name).casefold(): value for name, value in message.items()}
        role = fields.get("role")
        if not isinstance(role, str) or not fields.keys() & {"content", "tool_calls"}:
            raise InputError(f"a message needs a 'role' and a 'content', got {quote(message)}")
        content = _text(fields.get("content"))
        turn = cls(
            f"{role}: {content}" if content.strip() else ""
        )  # An empty one keeps its number.
        turn.role = role
        return turn

    @property
    def role_length(self) -> int:
        return len(self.role) + len(": ")

    def message(self) -> dict[str, str]:
        return {"role": self.role, "content": self[self.role_length :]}


def _text(content: object) -> str:
    """The texts of a list of parts are joined by line ends. Pictures and the like are left out."""
    content = content.tolist() if hasattr(content, "tolist") else content
    if isinstance(content, str | None):
        return content or ""
    if isinstance(content, Sequence):
        parts = [part.get("text") if isinstance(part, Mapping) else part for part in content]
        if all(isinstance(part, str | None) for part in parts):
            return "\n".join(part for part in parts if part is not None)
    raise InputError(f"a message's content must be text or a list of parts, got {quote(content)}")
